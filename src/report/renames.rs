//! Turns a rename into the rule that it may be a case of.

use crate::base::sides::Sides;
use crate::base::suffixes::{rust_path, stem};

/// Whether only a counter in the name has changed.
pub fn is_renumbered(names: Sides<&str>) -> bool {
    names.map(|name| stem(name.as_bytes())).are_equal()
}

/// The two names with `*` for the words that they share at their end, or else at their start.
pub fn rule(names: Sides<&str>) -> Sides<String> {
    if is_renumbered(names) {
        // A crate's hash changes in all its names at once.
        if rust_path(names.baseline.as_bytes()).is_some() {
            return Sides::both("_R*".into());
        }
        return Sides::both(String::from_utf8_lossy(&stem(names.baseline.as_bytes())).into_owned() + "*");
    }
    let starts = names.map(|name| name.split_inclusive(['_', '.']).collect::<Vec<_>>());
    let shared = starts.as_ref().map(|words| words.iter().rev()).zip().take_while(Sides::are_equal).count();
    if shared > 0 {
        return starts.map(|words| words[..words.len() - shared].concat() + "*");
    }
    let words = names.map(|name| name.split(['_', '.']));
    let length: usize = words.zip().take_while(Sides::are_equal).map(|it| it.baseline.len() + 1).sum();
    names.map(|name| length.checked_sub(1).map_or_else(|| name.into(), |end| format!("*{}", &name[end..])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_words_that_changed() {
        for [old, new, from, to] in [
            ["sc_f__x25_main", "sc_fn__x25_main", "sc_f_*", "sc_fn_*"],
            ["total", "my_total", "*", "my_*"],
            ["list_push", "list_push_v2", "*", "*_v2"],
            ["list_old", "list_new", "*_old", "*_new"],
            ["fn3", "fn4", "fn*", "fn*"],
            ["_RNvCsk2DbqDQK4DV_1m4main", "_RNvCsgB6wbxKz8Kd_1m4main", "_R*", "_R*"],
            ["total", "sum", "total", "sum"],
        ] {
            assert_eq!(rule(Sides::new(old, new)), Sides::new(from, to).map(String::from));
        }
    }
}
