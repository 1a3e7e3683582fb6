//! scriptc's conventions: how it lays out a string, and how it names things at each stage.

use crate::base::suffixes::stem;
use bstr::ByteSlice;
use std::fmt::Write;

/// A string is a reference count, a length, a word of flags, and the text. A count of -1 makes it immortal,
/// so that it is writable in name only.
const TEXT_OFFSET: usize = 24;

/// Whether a variable's bytes are one of the immortal strings.
pub fn is_string_object(bytes: &[u8]) -> bool {
    let (&[count, length, ..], _) = bytes.as_chunks::<8>() else { return false };
    let text = bytes.get(TEXT_OFFSET..).unwrap_or_default();
    let rest = usize::try_from(u64::from_le_bytes(length)).ok().and_then(|length| text.get(length..));
    count == [0xff; 8] && rest.is_some_and(|rest| rest.first() == Some(&0) && rest.len() < 72)
}

/// The text of such a string in 32-bit WebAssembly, whose words are half as long.
pub fn text_of_wasm_string(bytes: &[u8]) -> Option<&[u8]> {
    let length = u32::from_le_bytes(*bytes.strip_prefix(&[0xff; 4])?.first_chunk()?);
    bytes.get(TEXT_OFFSET / 2..)?.get(..length as usize).filter(|text| text.len() >= 4 && text.len() < 256)
}

/// The text of one of the immortal strings, from the bytes at its address on.
pub fn text_of_string(bytes: &[u8]) -> Option<&[u8]> {
    super::bytes_text::leading_text(bytes.strip_prefix(&[0xff; 8])?.get(TEXT_OFFSET - 8..)?)
}

/// Whether an LLVM global is one, by its name and by its definition up to the text.
pub fn is_string_global(name: &[u8], code: &[u8]) -> bool {
    name.starts_with(b"sc") && code.contains_str("} { i64 -1, ") && code.ends_with(b" x i8] ")
}

/// Of such a string that is shown as words and then text, the text says it all.
pub fn text_of_string_object(shown: &str) -> Option<&str> {
    let mut words = shown.strip_prefix("ffffffffffffffff")?.split_whitespace();
    match shown.find('"') {
        Some(quote) => Some(shown[quote..].trim_end_matches([' ', '0'])),
        None => words.next().is_none_or(|length| length.bytes().all(|digit| digit == b'0')).then_some("\"\""),
    }
}

/// An IR name as it is spelled in symbols.
pub fn mangle(name: &[u8]) -> Vec<u8> {
    let mut mangled = String::new();
    for character in name.chars() {
        match character {
            '.' => mangled.push('_'),
            '_' | '0'..='9' | 'a'..='z' | 'A'..='Z' => mangled.push(character),
            _ => write!(mangled, "_x{:x}_", u32::from(character)).expect("a String accepts every write"),
        }
    }
    mangled.into()
}

/// Splits `sc_f_total` into `sc_f_`, which says what it is, and `total`, which is what it was made for.
pub fn split_symbol(name: &[u8]) -> Option<(&[u8], &[u8])> {
    Some(name.split_at(name.strip_prefix(b"sc_")?.find_byte(b'_')? + "sc__".len()))
}

/// Whether a symbol of an executable is not one that the compiler writes.
pub fn is_runtime(name: &[u8]) -> bool {
    let name = name.trim_prefix(b"_");
    name != b"main" && !name.starts_with(b"sc_") && !name.contains(&b' ')
}

/// The words in the runtime's names that only say which type a function is for.
const TYPES: &str = "str string arr array map set union closure box dyn bytes promise error obj caught regex f64 i32 bool ref v";

/// The type that one of the runtime's functions is for.
pub fn type_of_helper(name: &str) -> Option<&str> {
    name.strip_prefix("scr_")?.split('_').next().filter(|word| TYPES.split(' ').any(|it| it == *word))
}

/// What names have in common that do one job for different types: `retain` for `scr_str_retain_v`,
/// `sc_retain_Account` and a record's `sc_rretain_r0`.
pub fn family(name: &[u8]) -> Vec<u8> {
    if let Some((prefix, _)) = split_symbol(name) {
        let job = &prefix["sc_".len()..prefix.len() - 1];
        return job
            .strip_prefix(b"r")
            .filter(|job| job.starts_with(b"re") || *job == b"new")
            .unwrap_or(job)
            .into();
    }
    let Some(words) = name.strip_prefix(b"scr_") else { return stem(name) };
    let is_job = |word: &&[u8]| !TYPES.split(' ').any(|it| it.as_bytes() == *word);
    bstr::join("_", words.split_str("_").filter(is_job))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_the_compiler() {
        assert_eq!(mangle(b"%Account.withdraw"), b"_x25_Account_withdraw");
        assert_eq!(split_symbol(b"sc_f__x25_main"), Some((&b"sc_f_"[..], &b"_x25_main"[..])));
        for name in ["scr_str_retain_v", "sc_retain_Account", "sc_rretain_r0"] {
            assert_eq!(family(name.as_bytes()), b"retain");
        }
        assert_eq!([family(b"sc_release_A"), family(b"scr_arr_get_f64")], [&b"release"[..], b"get"]);
    }
}
