//! The relocations of an object file, in any format.

use super::reader::Reader;
use crate::formats::binary::code::arm64;
use crate::formats::binary::image::address::{Fixup, Location, Target, relocation_kind};
use crate::formats::binary::image::section::Role;
use crate::formats::binary::image::{Image, Machine};
use object::{
    Object, ObjectSection, Relocation, RelocationFlags, RelocationKind, RelocationTarget, SymbolIndex, pe,
};

/// What a relocation leads to by way of a symbol.
#[derive(Clone, Copy)]
pub struct Referent<'a> {
    pub target: Target<'a>,
    pub is_section: bool,
}

/// The addend that an AArch64 COFF relocation keeps in its instruction.
fn coff_arm64_addend(kind: pe::RelocationType, instruction: i64) -> Option<i64> {
    let twelve_bits = instruction >> 10 & 0xfff;
    Some(match kind {
        pe::IMAGE_REL_ARM64_PAGEBASE_REL21 => (instruction >> 5 & 0x7ffff) << 2 | instruction >> 29 & 3,
        pe::IMAGE_REL_ARM64_PAGEOFFSET_12A => twelve_bits,
        pe::IMAGE_REL_ARM64_PAGEOFFSET_12L => twelve_bits * arm64::access_size(instruction as u32) as i64,
        _ => return None,
    })
}

/// Adds one fixup, or two for a difference of unrelated symbols. Fails on a symbol or section that is not there.
fn read_one<'a>(
    image: &Image<'a>,
    referents: &[Option<Referent<'a>>],
    place: Location,
    relocation: &Relocation,
    fixups: &mut Vec<Fixup<'a>>,
) -> Option<()> {
    let section = Some(&image.sections[place.section]).filter(|section| section.holds(place.offset))?;
    let referent = |index: SymbolIndex| *referents.get(index.0)?;
    let (type_number, size, is_relative, immediate) = match relocation.flags() {
        RelocationFlags::Elf { r_type } => (r_type.0, relocation.size().div_ceil(8), false, 0),
        // `object` takes the size of a following immediate off these; so does the stored value.
        RelocationFlags::MachO { r_type, r_pcrel, r_length } => {
            let has_immediate = image.machine == Some(Machine::X86) && (6..=8).contains(&r_type.0);
            (
                r_type.0.into(),
                1 << r_length.min(3),
                r_pcrel,
                if has_immediate { 1 << (r_type.0 - 6) } else { 0 },
            )
        }
        RelocationFlags::Coff { typ } => (typ.0.into(), relocation.size().div_ceil(8), false, 0),
        _ => return None,
    };
    let size = if size == 0 { 4 } else { usize::from(size) };
    let is_relative = is_relative
        || matches!(
            relocation.kind(),
            RelocationKind::Relative | RelocationKind::PltRelative | RelocationKind::GotRelative
        );
    let stored = section.number(place.offset as usize, size).unwrap_or(0);
    let implicit = match (relocation.flags(), image.machine) {
        _ if !relocation.has_implicit_addend() => None,
        (RelocationFlags::Coff { typ }, Some(Machine::Arm64)) if section.role == Role::Code => {
            coff_arm64_addend(typ, stored)
        }
        (_, Some(Machine::Arm64)) if section.role == Role::Code => None,
        (_, machine) => machine.map(|_| stored),
    };
    let addend = relocation.addend().wrapping_add(implicit.unwrap_or(0)).wrapping_add(immediate);
    let (mut target, is_section) = match relocation.target() {
        RelocationTarget::Symbol(index) => {
            referent(index).map(|it| (it.target.plus(addend), it.is_section))?
        }
        // Mach-O stores the address itself, as if the object were linked.
        RelocationTarget::Section(index) => {
            let address = if is_relative {
                image.address(place).wrapping_add_signed(implicit.unwrap_or(0))
            } else {
                addend as u64
            };
            let offset = address.wrapping_sub(image.sections.get(index.0)?.address) as i64;
            (Target::At(Location { section: index.0, offset }), true)
        }
        _ => (Target::Named(b"0", addend), false),
    };
    let unexplained = if implicit.is_some() { 0 } else { stored as u64 };
    let kind = relocation_kind([
        type_number.into(),
        size as u64,
        is_relative.into(),
        is_section.into(),
        unexplained,
    ]);
    let mut fixup = Fixup { offset: place.offset as usize, size, target, is_relative, kind };
    if let Some(index) = relocation.subtractor() {
        // A difference of two symbols is relative to the second, which for a table is its start.
        match image.resolve(referent(index)?.target).filter(|origin| origin.section == place.section) {
            Some(origin) => {
                (target, fixup.is_relative) = (target.plus(place.offset.wrapping_sub(origin.offset)), true)
            }
            None => fixups.push(Fixup { target: referent(index)?.target, kind: kind ^ 2, ..fixup }),
        }
    }
    fixups.push(Fixup { target, ..fixup });
    Some(())
}

/// `referents` are by symbol index. Gives for each section how many relocations it has, if all were understood.
pub fn read<'a>(reader: &mut Reader<'_, 'a>, referents: &[Option<Referent<'a>>]) -> Vec<Option<usize>> {
    let image = &mut reader.image;
    let mut counts = vec![None; image.sections.len()];
    for section in reader.file.sections() {
        let index = section.index().0;
        if image.sections[index].role == Role::Ignored {
            continue;
        }
        let mut fixups = Vec::new();
        counts[index] = section.relocations().try_fold(0, |count, (offset, relocation)| {
            let place = Location { section: index, offset: offset as i64 };
            read_one(image, referents, place, &relocation, &mut fixups).map(|()| count + 1)
        });
        image.sections[index].fixups = fixups;
    }
    image.sort_fixups();
    counts
}
