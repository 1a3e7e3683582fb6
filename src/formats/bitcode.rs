//! LLVM bitcode, which can stand where text or an object file is expected.

use crate::base::error::{Cause, Result};
use crate::base::source::Source;

pub fn reject_bitcode(source: &Source, head: &[u8]) -> Result<()> {
    // The second magic number is that of the wrapper that Apple's toolchain adds.
    if head.starts_with(b"BC\xc0\xde") || head.starts_with(b"\xde\xc0\x17\x0b") {
        return Err(Cause::UnknownKind("this is LLVM bitcode; turn it into text with llvm-dis".into())
            .of(&source.name));
    }
    Ok(())
}
