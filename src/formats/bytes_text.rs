//! Bytes of data as lines to read.

use crate::base::bytes::{lossy, run_length};
use crate::model::sink::Sink;
use std::fmt::Write;

const BYTES_PER_LINE: usize = 8;

/// Whether the bytes read as text, in UTF-8 or not.
pub fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| (b' '..0xf8).contains(&byte) || b"\t\n\r\x1b".contains(&byte))
}

/// The C string that `bytes` start with, if it is long enough to be no accident.
pub fn leading_text(bytes: &[u8]) -> Option<&[u8]> {
    let text = &bytes[..bytes.iter().take(256).position(|&byte| byte == 0)?];
    (text.len() >= 4 && text.is_ascii() && is_text(text)).then_some(text)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().enumerate().fold(String::new(), |mut text, (index, byte)| {
        let _ = write!(text, "{}{byte:02x}", if index > 0 && index % 8 == 0 { " " } else { "" });
        text
    })
}

/// Runs of text as strings, and the rest in hexadecimal.
pub fn write<S: Sink>(mut bytes: &[u8], mut position: u64, sink: &mut S) {
    if !S::SHOWS {
        sink.hidden(&(bytes.len() as u64).to_le_bytes());
        return sink.text(bytes);
    }
    while !bytes.is_empty() {
        let text = run_length(&bytes[..bytes.len().min(120)], |byte| is_text(&[byte]));
        let is_string = (text >= 4 || text > 0 && bytes[text..].iter().all(|&byte| byte == 0))
            && std::str::from_utf8(&bytes[..text]).is_ok();
        // A line ends where a string starts, so that the lines after an insertion are cut alike.
        let next_string = (1..bytes.len().min(BYTES_PER_LINE))
            .find(|&at| bytes[at - 1] == 0 && leading_text(&bytes[at..]).is_some());
        let (line, rest) = bytes.split_at(if is_string {
            text
        } else {
            next_string.unwrap_or(bytes.len().min(BYTES_PER_LINE))
        });
        sink.hidden(line);
        if sink.shows_line() {
            sink.remark(if is_string { format!("{:?} ", lossy(line)) } else { hex(line) + " " }.as_bytes());
        }
        sink.soft_break(position);
        (bytes, position) = (rest, position + line.len() as u64);
    }
}
