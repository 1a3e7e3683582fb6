//! DWARF's call frame instructions: where each ends, and how it reads.

use gimli::{DwCfa, Reader as _, constants as dw};
use std::fmt::Write;

pub fn without_nops(program: &[u8]) -> &[u8] {
    let mut rest = program;
    let mut end = 0;
    while let Some((opcode, _)) = next_rule(&mut rest) {
        end = if opcode == dw::DW_CFA_nop { end } else { program.len() - rest.len() };
    }
    if rest.is_empty() { &program[..end] } else { program }
}

/// Takes one call frame instruction off `program`, and gives its opcode and operands.
fn next_rule(program: &mut &[u8]) -> Option<(DwCfa, [Option<u64>; 2])> {
    let mut fields = gimli::EndianSlice::new(program, gimli::LittleEndian);
    let byte = fields.read_u8().ok()?;
    let (opcode, packed) =
        if byte >= 0x40 { (DwCfa(byte & 0xc0), Some(u64::from(byte & 0x3f))) } else { (DwCfa(byte), None) };
    // A signed operand is as long as an unsigned one.
    let mut number = || fields.read_sleb128().ok().map(|number| number as u64);
    let operands = match opcode {
        dw::DW_CFA_advance_loc | dw::DW_CFA_restore => [packed, None],
        dw::DW_CFA_offset => [packed, Some(fields.read_uleb128().ok()?)],
        dw::DW_CFA_nop
        | dw::DW_CFA_remember_state
        | dw::DW_CFA_restore_state
        | dw::DW_CFA_GNU_window_save => [None; 2],
        dw::DW_CFA_advance_loc1 => [Some(fields.read_u8().ok()?.into()), None],
        dw::DW_CFA_advance_loc2 => [Some(fields.read_u16().ok()?.into()), None],
        dw::DW_CFA_advance_loc4 => [Some(fields.read_u32().ok()?.into()), None],
        dw::DW_CFA_offset_extended_sf | dw::DW_CFA_def_cfa_sf | dw::DW_CFA_val_offset_sf => {
            [Some(number()?), Some(number()?)]
        }
        dw::DW_CFA_def_cfa_offset_sf => [Some(number()?), None],
        dw::DW_CFA_offset_extended | dw::DW_CFA_register | dw::DW_CFA_def_cfa | dw::DW_CFA_val_offset => {
            [Some(fields.read_uleb128().ok()?), Some(fields.read_uleb128().ok()?)]
        }
        dw::DW_CFA_restore_extended
        | dw::DW_CFA_undefined
        | dw::DW_CFA_same_value
        | dw::DW_CFA_def_cfa_register
        | dw::DW_CFA_def_cfa_offset
        | dw::DW_CFA_GNU_args_size => [Some(fields.read_uleb128().ok()?), None],
        dw::DW_CFA_def_cfa_expression | dw::DW_CFA_expression | dw::DW_CFA_val_expression => {
            let register = if opcode == dw::DW_CFA_def_cfa_expression { None } else { Some(number()?) };
            let length = fields.read_uleb128().ok()?;
            let expression = fields.split(usize::try_from(length).ok()?).ok()?;
            [register, Some(xxhash_rust::xxh3::xxh3_64(&expression) >> 48)]
        }
        _ => return None,
    };
    *program = fields.slice();
    Some((opcode, operands))
}

/// Each place in the code at which the rules change, with the instructions that change them.
pub fn frame_rows(mut program: &[u8], step: u64) -> impl Iterator<Item = (u64, &[u8])> {
    let mut next_place = Some(0u64);
    std::iter::from_fn(move || {
        let (place, row) = (next_place.take()?, program);
        loop {
            let length = row.len() - program.len();
            match next_rule(&mut program) {
                Some((
                    dw::DW_CFA_advance_loc
                    | dw::DW_CFA_advance_loc1
                    | dw::DW_CFA_advance_loc2
                    | dw::DW_CFA_advance_loc4,
                    [distance, _],
                )) => {
                    next_place = Some(place.wrapping_add(distance?.wrapping_mul(step)));
                    return Some((place, &row[..length]));
                }
                Some(_) => {}
                None => return Some((place, row)),
            }
        }
    })
}

pub fn show_frame_rules(mut rules: &[u8]) -> String {
    let mut text = String::new();
    while let Some((opcode, operands)) = next_rule(&mut rules) {
        text += if text.is_empty() { "" } else { "; " };
        text += opcode.static_string().unwrap_or_default().trim_start_matches("DW_CFA_");
        operands.iter().flatten().for_each(|&operand| _ = write!(text, " {}", operand as i64));
    }
    if rules.is_empty() { text } else { format!("{text} {rules:02x?}") }
}
