//! Results as text that JavaScript can hold.

use crate::base::error::{Cause, Error, Result};

/// V8 cannot make a longer string.
const LONGEST_STRING: usize = (1 << 29) - 24;

pub fn to_json(value: &impl serde::Serialize) -> Result<String> {
    let json =
        serde_json::to_string(value).map_err(|error| Cause::Internal(error.to_string()).of("the result"))?;
    check_length(json.len()).map(|()| json)
}

pub fn check_length(length: usize) -> Result<()> {
    if length > LONGEST_STRING {
        return Err(Error::past_limit("the result", "is longer than a JavaScript string can be (512 MB)"));
    }
    Ok(())
}
