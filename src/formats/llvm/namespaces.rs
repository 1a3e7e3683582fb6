//! Tells a type's `%name` from a value's by where it stands, since a function may have both.

use super::lexer::is_name_byte;
use bstr::ByteSlice;

/// Words that a type follows with nothing but a comma, a bracket or the line's end after it.
const BEFORE_TYPES: [&[u8]; 16] = [
    b"alloca",
    b"atomic",
    b"call",
    b"constant",
    b"getelementptr",
    b"global",
    b"inalloca",
    b"inbounds",
    b"invoke",
    b"landingpad",
    b"load",
    b"nusw",
    b"nuw",
    b"phi",
    b"volatile",
    b"x",
];

/// `before` is the line up to the `%`, and `after` the text past the name.
pub fn is_type(before: &[u8], after: &[u8]) -> bool {
    let (before, next) = (before.trim_ascii_end(), after.trim_ascii_start());
    let ends_line = after[..after.len() - next.len()].contains(&b'\n');
    let follows_value = ends_line
        || matches!(next.first(), None | Some(b',' | b')' | b']' | b'}' | b'>' | b'(' | b'[' | b';' | b'='))
        || next.starts_with(b"to ")
        || next.starts_with(b"unwind ");
    if !follows_value {
        return true;
    }
    match before.last() {
        Some(b'(' | b'{' | b'<') => true,
        Some(b',') => match innermost_bracket(before) {
            Some(bracket) => bracket != b'[',
            None => before.contains_str(b"va_arg "),
        },
        _ => {
            let word = before.rsplit(|&byte| !is_name_byte(byte) && byte != b'%').next().unwrap_or_default();
            word == b"to" || BEFORE_TYPES.contains(&word)
        }
    }
}

fn innermost_bracket(text: &[u8]) -> Option<u8> {
    let mut depth = 0;
    text.iter().rev().copied().find(|byte| {
        depth += i32::from(b")]}".contains(byte)) - i32::from(b"([{".contains(byte));
        depth < 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each `%T` is a type, and each `%v` a value or a label.
    #[test]
    fn tells_every_position() {
        for line in [
            "%v = alloca %T, align 8",
            "%v = alloca [4 x %T]",
            "%v = alloca { i32, %T }",
            "%v = load volatile %T, ptr %v",
            "%v = getelementptr inbounds nuw %T, ptr %v, i32 %v",
            "%v = add nuw i32 %v, %v",
            "%v = phi %T [ %v, %v ], [ undef, %v ]",
            "%v = bitcast %T* %v to %T*",
            "%v = va_arg ptr %v, %T",
            "%v = call %T (%T, ...) %v(ptr byval(%T) align 8 %v, %T %v)",
            "invoke void %v() to label %v unwind label %v",
            "store %T %v, ptr %v",
            "ret %T zeroinitializer",
        ] {
            for (at, _) in line.match_indices('%') {
                let (before, after) = (&line.as_bytes()[..at], &line.as_bytes()[at + 2..]);
                assert_eq!(is_type(before, after), line[at..].starts_with("%T"), "{line} at {at}");
            }
        }
    }
}
