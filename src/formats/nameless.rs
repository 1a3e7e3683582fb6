//! Labels for functions that a file does not name.

use crate::base::bytes::lossy;
use crate::base::text::Text;

/// `shape` is a hash of the code that no address enters, so the label is the same wherever the function lies.
/// A string that it uses, or else an import that it calls, hints at what it is.
pub fn label(shape: u64, string: Option<&[u8]>, import: Option<&[u8]>) -> Text {
    let hint = match (string, import) {
        (Some(string), _) => format!(" using {:?}", lossy(string).chars().take(24).collect::<String>()),
        (_, Some(import)) => format!(" calling {}", lossy(import)),
        _ => String::new(),
    };
    format!("<function {:06x}{hint}>", shape >> 40).into()
}
