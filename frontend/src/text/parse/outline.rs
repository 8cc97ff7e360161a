//! Finds where each top-level item starts and what it defines, so that items can be parsed in any order.
//!
//! [`Outline::guess`] looks only at the starts of lines, in parallel, and trusts them to be laid out as
//! LLVM prints them. Each item is later parsed within its own bounds and must fill them exactly, so a
//! wrong guess always ends in a fault. [`Outline::scan`] then reads every token and assumes nothing.

use memchr::memmem;
use rayon::prelude::*;

use super::cursor::{Cursor, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    /// Whatever comes before the first item.
    Preamble,
    /// `source_filename`, `target` or `module asm`.
    Setting,
    Type,
    Comdat,
    AttributeGroup,
    Function,
    /// A variable, alias or ifunc.
    Data,
    NamedMetadata,
    /// A run of this many numbered metadata nodes.
    Nodes(u32),
    Summary,
}

pub struct Item<'a> {
    pub kind: ItemKind,
    pub start: usize,
    pub end: usize,
    /// The name of a global, if it is well formed.
    pub name: Option<Name<'a>>,
}

impl<'a> Item<'a> {
    pub fn cursor(&self, source: &'a [u8]) -> Cursor<'a> {
        Cursor::new(&source[..self.end], self.start)
    }

    pub fn is_global(&self) -> bool {
        matches!(self.kind, ItemKind::Function | ItemKind::Data)
    }
}

/// The items of a module, which together cover its text.
#[derive(Default)]
pub struct Outline<'a> {
    pub items: Vec<Item<'a>>,
    /// The number of each metadata node, in the order of their definitions.
    pub node_numbers: Vec<u32>,
}

/// A run of nodes is cut after this many bytes, so that its parts can go to different threads.
const RUN_BYTES: usize = 16 << 10;
/// How much text one task looks through.
const PIECE_BYTES: usize = 1 << 20;

/// The kind of item that starts at `cursor`, if one does. No such sequence of tokens occurs inside an item.
fn item_at(cursor: Cursor<'_>) -> Option<ItemKind> {
    let mut next = cursor;
    next.skip_token();
    let kind = match cursor.peek() {
        b'@' => ItemKind::Data,
        b'$' => ItemKind::Comdat,
        b'^' => ItemKind::Summary,
        b'!' if cursor.ahead(1).is_ascii_digit() => ItemKind::Nodes(1),
        b'!' => ItemKind::NamedMetadata,
        b'%' => return (next.eat(b'=') && next.at_word("type")).then_some(ItemKind::Type),
        _ => {
            return match cursor.word() {
                b"define" | b"declare" if next.peek() != b':' => Some(ItemKind::Function),
                b"attributes" if next.peek() == b'#' => Some(ItemKind::AttributeGroup),
                b"source_filename" if next.peek() == b'=' => Some(ItemKind::Setting),
                b"target" if next.at_word("triple") || next.at_word("datalayout") => Some(ItemKind::Setting),
                b"module" if next.at_word("asm") => Some(ItemKind::Setting),
                _ => None,
            };
        }
    };
    (next.peek() == b'=').then_some(kind)
}

/// The first line in `source[from..to]` that can hardly be inside an item.
fn piece_start(source: &[u8], from: usize, to: usize) -> Option<usize> {
    memchr::memchr_iter(b'\n', &source[from..to]).map(|newline| from + newline + 1).find(|&line| {
        matches!(source[line..], [b'!' | b'@', ..] | [b'd', b'e', b'f', b'i', b'n', b'e', b' ', ..])
    })
}

impl<'a> Outline<'a> {
    pub fn guess(source: &'a [u8]) -> Self {
        let cuts = (PIECE_BYTES..source.len()).step_by(PIECE_BYTES);
        let cuts = cuts.filter_map(|from| piece_start(source, from, source.len().min(from + PIECE_BYTES)));
        let bounds: Vec<usize> = [first_byte(source)].into_iter().chain(cuts).chain([source.len()]).collect();
        let pieces: Vec<Self> =
            bounds.par_windows(2).map(|piece| Self::guess_piece(&source[..piece[1]], piece[0])).collect();
        let mut whole = Self::default();
        whole.items.reserve(pieces.iter().map(|piece| piece.items.len()).sum());
        whole.node_numbers.reserve(pieces.iter().map(|piece| piece.node_numbers.len()).sum());
        for piece in pieces {
            whole.items.extend(piece.items);
            whole.node_numbers.extend(piece.node_numbers);
        }
        whole
    }

    fn guess_piece(source: &'a [u8], mut line: usize) -> Self {
        let body_end = memmem::Finder::new("\n}");
        let mut outline = Self::starting_at(line);
        while line < source.len() {
            let rest = &source[line..];
            let mut len = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            let cursor = Cursor { source: &source[..line + len], at: line, previous_end: line };
            if let [b'!', b'0'..=b'9', ..] = rest {
                outline.add(ItemKind::Nodes(1), cursor);
            } else if let Some(kind) = item_at(cursor) {
                outline.add(kind, cursor);
                if rest.starts_with(b"define") && !rest[..len].trim_ascii_end().ends_with(b"}") {
                    len = body_end.find(rest).unwrap_or(rest.len());
                }
            }
            line += len + 1;
        }
        outline.finish(source)
    }

    pub fn scan(source: &'a [u8]) -> Self {
        let mut outline = Self::starting_at(first_byte(source));
        let mut cursor = Cursor::new(source, first_byte(source));
        while !cursor.at_end() {
            if let Some(kind) = item_at(cursor) {
                outline.add(kind, cursor);
            }
            cursor.skip_token();
        }
        outline.finish(source)
    }

    fn starting_at(start: usize) -> Self {
        Self {
            items: vec![Item { kind: ItemKind::Preamble, start, end: start, name: None }],
            ..Self::default()
        }
    }

    fn add(&mut self, kind: ItemKind, mut cursor: Cursor<'a>) {
        let start = cursor.at;
        if let ItemKind::Nodes(_) = kind {
            // A malformed number is reported when the node is parsed.
            self.node_numbers.push(cursor.numbered().unwrap_or(u32::MAX));
            if let Some(Item { kind: ItemKind::Nodes(count), start: run_start, .. }) = self.items.last_mut()
                && start - *run_start < RUN_BYTES
            {
                *count += 1;
                return;
            }
        }
        self.items.push(Item { kind, start, end: start, name: None });
    }

    fn finish(mut self, source: &'a [u8]) -> Self {
        let mut end = source.len();
        for item in self.items.iter_mut().rev() {
            item.end = std::mem::replace(&mut end, item.start);
            if item.is_global() {
                let mut cursor = item.cursor(source);
                let mut depth = 0isize;
                // An attachment of a declaration comes before its name, and may mention other globals.
                while !cursor.at_end() && (cursor.peek() != b'@' || depth > 0) {
                    depth += isize::from(matches!(cursor.peek(), b'{' | b'('));
                    depth -= isize::from(matches!(cursor.peek(), b'}' | b')'));
                    cursor.skip_token();
                }
                item.name = cursor.name(b'@').ok();
            }
        }
        self
    }
}

/// The offset of the first byte after any byte-order mark.
fn first_byte(source: &[u8]) -> usize {
    if source.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 }
}
