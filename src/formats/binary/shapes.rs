//! Functions as lists of instructions that are the same before and after linking.

use super::atoms::divide_roughly;
use super::code::instruction::{Access, Code, Function};
use super::image::Machine;
use super::image::section::Role;
use super::read::{Symbols, read};
use crate::base::error::Result;
use crate::base::source::Source;
use crate::base::suffixes::without_suffixes;
use foldhash::HashMap;
use object::{Architecture, BinaryFormat, Object};

/// x86-64's `mov` from memory, and `lea`.
const LOAD: u8 = 0x8b;
const LOAD_ADDRESS: u8 = 0x8d;

type Shape = Vec<[u8; 16]>;

/// A function's name as LLVM has it, without what splitting a module adds.
pub fn key(symbol: &[u8], is_macho: bool) -> Vec<u8> {
    without_suffixes(symbol.strip_prefix(b"_").filter(|_| is_macho).unwrap_or(symbol)).into()
}

pub fn is_macho(source: &Source) -> bool {
    source
        .in_memory()
        .and_then(|it| object::File::parse(it).ok())
        .is_some_and(|it| it.format() == BinaryFormat::MachO)
}

/// The target that scriptc builds such a file for. `source` is in memory.
pub fn target(source: &Source) -> Option<&'static str> {
    let file = object::File::parse(source.in_memory()?).ok()?;
    Some(match (file.format(), file.architecture()) {
        (BinaryFormat::Elf, Architecture::X86_64) => "x86_64-unknown-linux-gnu",
        (BinaryFormat::Elf, Architecture::Aarch64) => "aarch64-unknown-linux-gnu",
        (BinaryFormat::MachO, Architecture::X86_64) => "x86_64-apple-macosx14.0.0",
        (BinaryFormat::MachO, Architecture::Aarch64) => "arm64-apple-macosx14.0.0",
        (BinaryFormat::Pe, Architecture::X86_64) => "x86_64-pc-windows-msvc",
        (BinaryFormat::Wasm, _) => "wasm32-unknown-wasi",
        _ => return None,
    })
}

/// The instructions of each function whose key is wanted. `None` if the file has no symbols, or cannot be decoded.
///
/// A linker rewrites calls, and loads of addresses, so those count as what it may make of them.
pub fn of_functions(
    source: &Source,
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<Option<HashMap<Vec<u8>, Shape>>> {
    let (contents, is_macho) = (read(source, Symbols::Own)?, is_macho(source));
    let Some(image) = contents.images.first().filter(|it| it.machine.is_some() && !it.is_stripped) else {
        return Ok(None);
    };
    let (mut shapes, mut code) = (HashMap::default(), Code::default());
    for atom in divide_roughly(image, &contents.ledger)
        .0
        .list
        .iter()
        .filter(|it| image.sections[it.section].role == Role::Code)
    {
        let Some(name) =
            atom.symbol().map(|it| key(&image.symbols[it].name, is_macho)).filter(|it| is_wanted(it))
        else {
            continue;
        };
        let function = Function::new(image, atom.section, atom.range.clone());
        function.decode(&mut code);
        let mut shape: Vec<_> =
            code.instructions.iter().map(|it| (!it.is_padding).then_some(it.masked)).collect();
        for operand in &code.operands {
            shape[operand.instruction] = match operand.access {
                Access::Jump if function.offset_of(operand.target).is_some() => continue,
                Access::Partial if image.machine == Some(Machine::Arm64) => None,
                Access::Address | Access::OffsetTable | Access::Memory { .. }
                    if image.machine == Some(Machine::X86) =>
                {
                    let mut bytes = code.instructions[operand.instruction].masked;
                    match bytes {
                        [0xff, 0x15 | 0x25, ..] => bytes = [0xff; 16],
                        [0x48 | 0x4c, LOAD, ..] => bytes[1] = LOAD_ADDRESS,
                        _ => {}
                    }
                    Some(bytes)
                }
                _ => Some([0xff; 16]),
            };
        }
        shapes.insert(name, shape.into_iter().flatten().collect());
    }
    Ok(Some(shapes))
}
