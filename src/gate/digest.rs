//! SHA-1 of functions, for the callers that ask for unit sets. Comparing does not use it.

use crate::base::cursor::{Cursor, Reader};
use crate::base::error::Result;
use crate::base::parallel;
use crate::base::source::Source;
use crate::model::steps::{Function, Step, functions};
use sha1::{Digest, Sha1};

pub fn of_function(cursor: &mut Cursor, function: &Function) -> Result<[u8; 20]> {
    let mut hasher = Sha1::new();
    let mut rest = function.range.clone();
    while function.crlf
        && let Some(cr) = cursor.find(b"\r\n", rest.clone())?
    {
        cursor.visit(rest.start..cr, |bytes| hasher.update(bytes))?;
        rest.start = cr + 1;
    }
    cursor.visit(rest, |bytes| hasher.update(bytes))?;
    Ok(hasher.finalize().into())
}

pub fn of_functions(source: &Source, steps: &[Step]) -> Result<Vec<[u8; 20]>> {
    let functions: Vec<_> = functions(steps).map(|(_, function)| function).collect();
    // Hashing is about eight times slower than scanning, so it is worth a thread sooner.
    let threads = parallel::threads_for(source.len().saturating_mul(8));
    let digest = |cursor: &mut Cursor, index: usize| of_function(cursor, functions[index]);
    parallel::map_with(functions.len(), threads, || source.cursor(), digest).into_iter().collect()
}
