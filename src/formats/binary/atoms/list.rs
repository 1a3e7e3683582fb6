//! The atoms of an image, and those that are symbols or code.

use crate::formats::binary::code::instruction::{Access, Function};
use crate::formats::binary::image::Image;
use crate::formats::binary::image::address::{Fixup, Location};
use crate::formats::binary::image::ledger::Ledger;
use crate::formats::binary::image::section::{Role, Section};
use foldhash::HashMap;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// The image's symbol with this index.
    Symbol(usize),
    /// A symbol that lies within the atom `holder`.
    Alias { symbol: usize, holder: usize },
    /// Code without a name.
    Code,
    /// Code by which a linker reaches an import.
    Stub,
    /// Data without a name, from an address that is taken to the next that is used.
    Constant,
    /// A function's table of jumps, which is written out with the function.
    JumpTable,
    /// The bytes that one instruction reads. Floats are shown as such.
    Load { float_size: usize },
    /// Bytes that nothing refers to.
    Leftover,
}

pub struct Atom<'a> {
    pub form: Form,
    pub section: usize,
    pub range: Range<usize>,
    /// Its size is known. Otherwise it runs to the next atom, and may end in padding.
    pub is_exact: bool,
    /// Text that follows a string and that nothing refers to. It may or may not belong to it.
    pub trailer: usize,
    /// The entries of a table of offsets.
    pub entries: Vec<Fixup<'a>>,
}

/// An instruction's use of a place that no symbol is known to hold.
#[derive(Clone, Copy)]
pub struct Use {
    pub place: Location,
    pub access: Access,
    pub user: Location,
}

/// Where the search for a holder in one section starts. There are a few strides for each holder.
#[derive(Default)]
struct Strides {
    /// A stride is this power of two long.
    shift: u32,
    /// How many holders start before each.
    before: Vec<u32>,
}

const OFFSET_BITS: u64 = (1 << 40) - 1;

#[derive(Default)]
pub struct Atoms<'a> {
    pub list: Vec<Atom<'a>>,
    /// The symbols that are no alias and the pieces of code, in order of place.
    holders: Vec<usize>,
    /// Where each of those starts, apart from the rest so that searching stays in the cache.
    starts: Vec<u64>,
    strides: Vec<Strides>,
    /// The constants, in order of place.
    pub constants: Range<usize>,
    /// Those of them that are jump tables, by their starts.
    pub jump_tables: HashMap<Location, usize>,
    pub loads: HashMap<(Location, usize), usize>,
    pub leftovers: Range<usize>,
    /// Functions were found behind the symbols of others, so variables may lie behind theirs too.
    pub(super) has_lost_symbols: bool,
    pub padding: Vec<&'a [u8]>,
    /// Where code indexes from an address at which no symbol or string starts.
    pub inner_bases: Vec<Use>,
}

impl Atom<'_> {
    pub fn new(form: Form, section: usize, range: Range<usize>, is_exact: bool) -> Self {
        Self { form, section, range, is_exact, trailer: 0, entries: Vec::new() }
    }

    pub fn start(&self) -> Location {
        Location::new(self.section, self.range.start)
    }

    /// A function whose size was inferred runs on over any that have lost their symbols, unless a table lists them.
    pub(super) fn is_open_code(&self, image: &Image) -> bool {
        matches!(self.form, Form::Symbol(_))
            && !self.is_exact
            && image.is_linked
            && image.sections[self.section].role == Role::Code
            && image.sections[self.section].starts.is_empty()
    }

    pub fn symbol(&self) -> Option<usize> {
        match self.form {
            Form::Symbol(symbol) | Form::Alias { symbol, .. } => Some(symbol),
            _ => None,
        }
    }
}

/// Orders as `Location` does, up to 2^24 sections of 2^40 bytes.
fn sort_key(location: Location) -> u64 {
    (location.section as u64) << 40 | location.offset.clamp(0, OFFSET_BITS as i64) as u64
}

/// The first offset of `range`, after its start, where the file's tables put something else. Else its end.
pub fn next_table_boundary(section: &Section, ledger: &Ledger, range: Range<usize>) -> usize {
    let start = section.starts.get(section.starts.partition_point(|&start| start <= range.start));
    let end = start.map_or(range.end, |&start| start.min(range.end));
    let [from, to] =
        [range.start + 1, end].map(|offset| section.file_offset + offset.min(section.bytes.len()));
    Some(ledger.next(from..to, true))
        .filter(|&claimed| claimed < to)
        .map_or(end, |claimed| claimed - section.file_offset)
}

impl<'a> Atoms<'a> {
    pub(super) fn add_symbols(&mut self, image: &Image, ledger: &Ledger) {
        let mut holder: Option<usize> = None;
        self.list.reserve(2 * image.symbols.len());
        for (index, symbol) in image.symbols.iter().enumerate() {
            let (section, start) = (&image.sections[symbol.place.section], symbol.place.offset as usize);
            let end = symbol.size.map(|size| start.saturating_add(size).min(section.size).max(start));
            let around = holder.filter(|&it| {
                self.list[it].section == symbol.place.section && start < self.list[it].range.end
            });
            let (form, end) = match around {
                Some(holder) => (Form::Alias { symbol: index, holder }, end.unwrap_or(start)),
                None => {
                    holder = Some(self.list.len());
                    let infer = || {
                        let later = image.symbols[index..]
                            .iter()
                            .take_while(|it| it.place.section == symbol.place.section);
                        let next = later.map(|it| it.place.offset as usize).find(|&next| next > start);
                        let function =
                            section.functions.get(section.functions.partition_point(|it| it.start <= start));
                        let end = next
                            .into_iter()
                            .chain(function.map(|it| it.start))
                            .fold(section.size, usize::min);
                        next_table_boundary(section, ledger, start..end)
                    };
                    (Form::Symbol(index), end.unwrap_or_else(infer))
                }
            };
            self.list.push(Atom::new(form, symbol.place.section, start..end, symbol.size.is_some()));
        }
    }

    pub(super) fn index_holders(&mut self) {
        let is_holder =
            |index: &usize| matches!(self.list[*index].form, Form::Symbol(_) | Form::Code | Form::Stub);
        self.holders = (0..self.list.len()).filter(is_holder).collect();
        self.holders.sort_by_key(|&index| self.list[index].start());
        self.starts = self.holders.iter().map(|&index| sort_key(self.list[index].start())).collect();
        self.strides.clear();
        let mut first = 0;
        for own in self.starts.chunk_by(|first, second| first >> 40 == second >> 40) {
            let (section, span) = ((own[0] >> 40) as usize, own[own.len() - 1] & OFFSET_BITS);
            let shift = (span / own.len() as u64 / 2).max(1).ilog2();
            let mut before = Vec::with_capacity((span >> shift) as usize + 1);
            for (count, &start) in (first..).zip(own) {
                before.resize(((start & OFFSET_BITS) >> shift) as usize + 1, count);
            }
            self.strides.resize_with(section, Strides::default);
            self.strides.push(Strides { shift, before });
            first += own.len() as u32;
        }
    }

    /// The holders of a section, in order.
    pub fn holders_in(&self, section: usize) -> impl Iterator<Item = usize> {
        let [from, to] =
            [section, section + 1].map(|it| self.starts.partition_point(|&start| start < (it as u64) << 40));
        self.holders[from..to].iter().copied()
    }

    /// Makes an atom of each run of code that no symbol holds, cut where the tables say that functions start.
    pub(super) fn add_nameless_code(&mut self, image: &Image<'a>) {
        for (index, section) in image.sections.iter().enumerate().filter(|(_, it)| it.role == Role::Code) {
            let held = self.holders_in(index).map(|holder| self.list[holder].range.clone());
            let mut at = 0;
            let gaps: Vec<Range<usize>> = held
                .chain(std::iter::once(section.size..section.size))
                .map(|next| std::mem::replace(&mut at, next.end)..next.start)
                .collect();
            let mut cuts: Vec<usize> = section.functions.iter().flat_map(|it| [it.start, it.end]).collect();
            cuts.extend(&section.starts);
            cuts.sort_unstable();
            for gap in gaps.into_iter().filter(|gap| !gap.is_empty()) {
                let inside = cuts[cuts.partition_point(|&cut| cut <= gap.start)..]
                    .iter()
                    .take_while(|&&cut| cut < gap.end);
                let mut start = gap.start;
                for &end in inside.chain([&gap.end]) {
                    let length = Function::new(image, index, start..end).padding_length();
                    let is_padding = length <= section.most_padding_before(start + length)
                        && section.fixups_in(start..start + length).is_empty()
                        && image.notes_in(index, start..start + length).is_empty();
                    let code = if is_padding { start + length } else { start };
                    self.padding.push(section.slice(start..code));
                    let form = if section.is_stubs { Form::Stub } else { Form::Code };
                    self.list.extend((code < end).then(|| Atom::new(form, index, code..end, false)));
                    start = end;
                }
            }
        }
    }

    /// Cuts the pieces of code from `first` on wherever something leads, unless that is inside a known function.
    pub(super) fn divide_nameless_code(&mut self, image: &Image, first: usize, uses: &[Use]) {
        let mut pieces = self.list.split_off(first);
        let in_data = image
            .sections
            .iter()
            .filter(|it| it.role.is_data())
            .flat_map(|it| &it.fixups)
            .map(|it| it.target);
        let in_headers = image.facts.iter().flat_map(|fact| fact.record.targets());
        let pointers = in_data.chain(in_headers).filter_map(|target| target.location());
        let is_start = |place: &Location| {
            let (section, offset) = (&image.sections[place.section], place.offset as usize);
            let before = &section.functions[..section.functions.partition_point(|it| it.start < offset)];
            section.role == Role::Code && before.last().is_none_or(|function| function.end <= offset)
        };
        let mut cuts: Vec<Location> =
            uses.iter().map(|it| it.place).chain(pointers).filter(is_start).collect();
        cuts.sort_unstable();
        cuts.dedup();
        for symbol in self.list.iter_mut().filter(|it| it.is_open_code(image)) {
            let next = cuts.get(cuts.partition_point(|&cut| cut <= symbol.start()));
            if let Some(cut) = next.filter(|&&cut| cut < Location::new(symbol.section, symbol.range.end)) {
                self.has_lost_symbols = true;
                let end = std::mem::replace(&mut symbol.range.end, cut.offset as usize);
                pieces.push(Atom::new(Form::Code, symbol.section, symbol.range.end..end, false));
            }
        }
        for piece in pieces {
            let inside = cuts[cuts.partition_point(|&cut| cut <= piece.start())..].iter();
            let ends = inside.take_while(|&&cut| cut < Location::new(piece.section, piece.range.end));
            let mut start = piece.range.start;
            for end in ends.map(|cut| cut.offset as usize).chain([piece.range.end]) {
                self.list.push(Atom::new(
                    piece.form,
                    piece.section,
                    std::mem::replace(&mut start, end)..end,
                    false,
                ));
            }
        }
    }

    /// The last holder that starts at or before `location` in its section.
    #[inline]
    pub fn holder_before(&self, location: Location) -> Option<usize> {
        let key = sort_key(location);
        let Strides { shift, before } = self.strides.get(location.section)?;
        let first = *before.get(((key & OFFSET_BITS) >> shift) as usize).or(before.last())? as usize;
        let rest = &self.starts[first..];
        // Counting a few takes no branch that could be mispredicted.
        let near = rest.first_chunk::<4>().map(|near| near.iter().filter(|&&start| start <= key).count());
        let count =
            near.filter(|&count| count < 4).unwrap_or_else(|| rest.partition_point(|&start| start <= key));
        let place = (first + count).checked_sub(1)?;
        (self.starts[place] >> 40 == key >> 40 && location.offset >= 0).then(|| self.holders[place])
    }

    pub fn holder_at(&self, location: Location) -> Option<usize> {
        self.holder_before(location).filter(|&index| location.offset < self.list[index].range.end as i64)
    }

    /// The start of the first holder after `location` in its section.
    pub fn next_holder(&self, location: Location) -> Option<usize> {
        let key = sort_key(location);
        let atom = &self.list[*self.holders.get(self.starts.partition_point(|&start| start <= key))?];
        (atom.section == location.section).then_some(atom.range.start)
    }

    /// The leftovers that start within `reach` bytes after `location`.
    pub fn leftovers_from(&self, location: Location, reach: usize) -> &[Atom<'a>] {
        let all = &self.list[self.leftovers.clone()];
        let [from, to] =
            [location, location.plus(reach as i64)].map(|place| all.partition_point(|it| it.start() < place));
        &all[from..to.max(from)]
    }

    /// The last constant that starts at or before `location`, if that lies in it.
    pub fn constant_at(&self, location: Location) -> Option<usize> {
        let constants = &self.list[self.constants.clone()];
        let index = constants.partition_point(|atom| atom.start() <= location).checked_sub(1)?;
        let atom = &constants[index];
        (atom.section == location.section && location.offset < atom.range.end as i64)
            .then_some(self.constants.start + index)
    }
}
