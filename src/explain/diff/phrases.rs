//! Cuts lines into tokens, finds those that changed, and makes a line to read.

use super::sequence::{align, align_by_score, is_shared};
use crate::base::sides::{Side, Sides};
use crate::model::artifact::{Class, Syntax};
use crate::model::hunk::HunkLine;
use crate::model::site::Phrase;
use xxhash_rust::xxh3::xxh3_64;

/// How much of a line is kept before its first difference, when it is clipped.
const LEAD: usize = 60;

/// Longer lines are not worth the best alignment of their tokens.
const MOST_TOKENS: usize = 64;

/// Adds a token that means what it says.
pub fn push_word(phrase: &mut Phrase, word: &str, class: Class) {
    phrase.push(word, class, xxh3_64(word.trim_ascii_start().as_bytes()));
}

/// Adds each token of `text`. Strings get the class `quoted`.
pub fn push_words(phrase: &mut Phrase, mut text: &str, syntax: &Syntax, quoted: Class) {
    let is_word = |it: char| matches!(it, 'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '.' | '$' | '@' | '%' | '#' | '!' | '\u{80}'..);
    loop {
        let rest = text.trim_ascii_start();
        phrase.text += &text[..text.len() - rest.len()];
        let Some(first) = rest.chars().next() else { return };
        let sign = usize::from(first == '-' && rest[1..].starts_with(|it: char| it.is_ascii_digit()));
        let (length, class) = match rest[sign..].find(|it| !is_word(it)).map_or(rest.len(), |end| sign + end)
        {
            _ if first == '"' => {
                (crate::base::json::scan::string_length(rest.as_bytes()).unwrap_or(rest.len()), quoted)
            }
            0 => (first.len_utf8(), Class::Punctuation),
            length => (length, (syntax.class_of)(&rest[sign..length])),
        };
        let word;
        (word, text) = rest.split_at(length);
        push_word(phrase, (syntax.respell)(word).as_deref().unwrap_or(word), class);
    }
}

/// Marks the tokens that the other line lacks.
pub fn mark(mut phrases: Sides<&mut Phrase>) {
    let meanings =
        phrases.as_ref().map(|phrase| phrase.tokens.iter().map(|it| it.meaning).collect::<Vec<_>>());
    let lengths = meanings.as_ref().map(Vec::len);
    let rows = if lengths.baseline.max(lengths.candidate) > MOST_TOKENS {
        align(meanings.as_slices())
    } else {
        align_by_score(lengths, |at| {
            (meanings.baseline[at.baseline] == meanings.candidate[at.candidate]).into()
        })
    };
    for (side, index) in rows.into_iter().filter(|row| !is_shared(row)).filter_map(Sides::first) {
        phrases[side].tokens[index].is_changed = true;
    }
}

/// The percentage of their words that two lines share.
pub fn likeness(phrases: Sides<&Phrase>) -> usize {
    let words = phrases.map(|it| {
        it.tokens.iter().take(MOST_TOKENS).filter(|it| it.class != Class::Punctuation).map(|it| it.meaning)
    });
    let shared = |side: Side| {
        words[side].clone().filter(|&word| words[side.other()].clone().any(|it| it == word)).count()
    };
    100 * Side::BOTH.map(shared).iter().sum::<usize>()
        / words.clone().map(Iterator::count).into_iter().sum::<usize>().max(1)
}

/// Cuts `text` to about `width` bytes from `start` on, and says in it how much went. Gives how far that moved the rest.
pub fn clip(text: &mut String, start: usize, width: usize) -> isize {
    let boundary =
        |text: &str, at: usize| (at..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
    let (start, end) = (boundary(text, start), boundary(text, start.saturating_add(width)));
    let count = |text: &str| format!("…[{} characters]…", text.chars().count());
    if end < text.len() {
        text.replace_range(end.., &count(&text[end..]));
    }
    let lead = if start > 0 { count(&text[..start]) } else { String::new() };
    text.replace_range(..start, &lead);
    lead.len() as isize - start as isize
}

/// A line for each side that has a phrase. One that is too wide is shown from shortly before its first difference.
/// Also tells whether any was.
pub fn lines(
    phrases: Sides<Option<&Phrase>>,
    positions: Sides<u64>,
    width: usize,
) -> (Sides<Option<HunkLine>>, bool) {
    let mut is_cut = false;
    let lines = Sides::from_fn(|side| {
        let phrase = phrases[side]?;
        let mut marks: Vec<[usize; 2]> = Vec::new();
        for (index, token) in phrase.tokens.iter().enumerate().filter(|(_, it)| it.is_changed) {
            match marks.last_mut().filter(|_| index > 0 && phrase.tokens[index - 1].is_changed) {
                Some([_, end]) => *end = token.end as usize,
                None => marks.push([token.end as usize - phrase.word(index).len(), token.end as usize]),
            }
        }
        let mut text = phrase.text.trim_ascii_end().to_string();
        if text.len() > width {
            let difference = phrases[side.other()].map_or(0, |other| first_difference(phrase, other));
            let start = if difference + LEAD > width { difference.saturating_sub(LEAD) } else { 0 };
            let end = text.len().min(start + width);
            let shift = clip(&mut text, start, width);
            marks.retain(|&[from, to]| from < end && to > start);
            marks
                .iter_mut()
                .flatten()
                .for_each(|at| *at = (*at).clamp(start, end).saturating_add_signed(shift));
            is_cut = true;
        }
        if !text.is_ascii() {
            let units =
                |at: usize| text.char_indices().take_while(|it| it.0 < at).map(|it| it.1.len_utf16()).sum();
            marks.iter_mut().flatten().for_each(|at| *at = units(*at));
        }
        Some(HunkLine { marks, ..HunkLine::new(text, Sides::only(side, positions[side])) })
    });
    (lines, is_cut)
}

/// The offset in `phrase` of the first byte that means something else in `other`.
fn first_difference(phrase: &Phrase, other: &Phrase) -> usize {
    let equal =
        phrase.tokens.iter().zip(&other.tokens).take_while(|(own, its)| own.meaning == its.meaning).count();
    let rest = [phrase, other]
        .map(|it| &it.text.as_bytes()[equal.checked_sub(1).map_or(0, |last| it.tokens[last].end as usize)..]);
    phrase.text.len() - rest[0].len() + crate::base::bytes::common_prefix(rest[0], rest[1])
}
