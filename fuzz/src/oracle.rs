//! What two inputs must have in common if their difference is noise. It shares no code with the addon.

use object::{Object, ObjectSection, ObjectSymbol};
use serde_json::Value;

/// `None` where the input is too odd to judge.
pub type Essence = Option<Vec<Vec<u8>>>;

pub fn ir(bytes: &[u8]) -> Essence {
    fn leaves(value: &Value, found: &mut Vec<Vec<u8>>) {
        match value {
            Value::Object(members) => {
                let kept = members.iter().filter(|(key, _)| !matches!(key.as_str(), "loc" | "source"));
                kept.for_each(|(_, member)| leaves(member, found));
            }
            Value::Array(elements) => elements.iter().for_each(|element| leaves(element, found)),
            Value::Number(number) => found.push(number.as_f64().unwrap_or(0.0).to_le_bytes().into()),
            leaf => found.push(leaf.to_string().into()),
        }
    }
    let mut found = Vec::new();
    leaves(&serde_json::from_slice(bytes).ok()?, &mut found);
    found.sort();
    Some(found)
}

/// The keywords and numbers of the instructions: every word of an indented line without a sigil.
pub fn llvm(bytes: &[u8]) -> Essence {
    let text = std::str::from_utf8(bytes).ok().filter(|text| text.is_ascii() && !text.contains("/*"))?;
    let is_plain = |line: &&str| line.starts_with("  ") && !line.contains([';', '"', '!', '#', ':']);
    // Lines outside functions can be the rest of a metadata node that nothing uses.
    let bodies = text.split("\ndefine ").skip(1).filter_map(|rest| Some(rest.split_once("\n}")?.0));
    let lines = bodies.flat_map(str::lines).filter(is_plain).filter(|line| !line.contains("@llvm.dbg."));
    let words = lines.flat_map(|line| line.split([' ', ',', '(', ')', '[', ']']));
    let mut found: Vec<Vec<u8>> = words
        .filter(|word| word.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !word.is_empty())
        .map(Vec::from)
        .collect();
    found.sort();
    Some(found)
}

/// The sum of each column of counts.
pub fn profile(bytes: &[u8]) -> Essence {
    let text = std::str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains("positions:") && text.contains("events: Ir Dr\n"))?;
    let mut sums = [0u64; 2];
    for line in text.lines().filter(|line| line.starts_with(|first: char| first.is_ascii_digit())) {
        for (sum, field) in sums.iter_mut().zip(line.split_ascii_whitespace().skip(1)) {
            *sum += u64::from(field.parse::<u32>().ok()?);
        }
    }
    Some(sums.map(|sum| sum.to_le_bytes().into()).into())
}

/// The bytes of every sized variable and constant of an ELF file. One flipped bit moves nothing.
pub fn binary(bytes: &[u8]) -> Essence {
    let file = object::File::parse(bytes).ok().filter(|file| file.format() == object::BinaryFormat::Elf)?;
    let data =
        file.symbols().filter(|it| it.kind() == object::SymbolKind::Data && it.is_global() && it.size() > 0);
    let content = |symbol: object::Symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let is_data = matches!(section.kind(), object::SectionKind::Data | object::SectionKind::ReadOnlyData);
        Some(section.data_range(symbol.address(), symbol.size()).ok()?.filter(|_| is_data)?.to_vec())
    };
    data.map(content).collect()
}

/// The capital letters of the lines inside an LLVM dump's functions, or of a dex2oat dump's instructions.
pub fn dump(bytes: &[u8]) -> Essence {
    let text =
        std::str::from_utf8(bytes).ok().filter(|text| !text.contains("0x") && !text.contains("!DI"))?;
    let code =
        text.lines().filter(|line| line.ends_with("<|@") || line.starts_with("  %") && !line.contains(';'));
    Some(code.map(|line| line.bytes().filter(u8::is_ascii_uppercase).collect()).collect())
}
