//! Metadata: references, tuples, attachments and the definitions of nodes.
//!
//! A numbered node has its id from the start. One that is written inside something else has an id that
//! holds only within its batch.

use attrium_ir::metadata::{MdChunk, NamedMetadata, NodeKind};
use attrium_ir::{Attachment, EntityRef, MdId, MdKind, MdRef};
use smallvec::SmallVec;

use super::Parser;
use super::cursor::{Result, ensure, excerpt, fault};
use crate::limits::{MAX_ENTITIES, MAX_NODE_OPERANDS};
use crate::words::{ENCODINGS, OPERATIONS};

/// Where a new node goes.
#[derive(Clone, Copy)]
pub enum Home {
    Numbered,
    Inline,
}

impl Parser<'_, '_> {
    pub fn chunk(&mut self, home: Home) -> &mut MdChunk {
        match home {
            Home::Numbered => &mut self.batch.numbered,
            Home::Inline => &mut self.batch.inline,
        }
    }

    /// `!N = ...`, which must be the node with the next id.
    pub fn node_definition(&mut self) -> Result<()> {
        if self.peek() != b'!' {
            return Err(self.expected("a definition or declaration"));
        }
        let (start, number) = (self.at, self.numbered()?);
        let id = MdId::new(self.batch.first_node + self.batch.numbered.len());
        if self.scope.node(number) != Some(id) {
            return Err(fault(start, format_args!("'!{number}' is defined twice")));
        }
        self.expect(b'=')?;
        let distinct = self.eat_word("distinct");
        let position = self.node_contents(Home::Numbered, distinct)?;
        // LLVM cannot unique a node that refers to itself.
        if !distinct && self.batch.numbered.node(position).references().contains(&id.into()) {
            self.batch.numbered.set_distinct(position, true);
        }
        Ok(())
    }

    /// `!name = !{...}`
    pub fn named_metadata(&mut self) -> Result<NamedMetadata> {
        let name = self.pools.intern_symbol(self.metadata_name()?);
        b"=!{".iter().try_for_each(|&byte| self.expect(byte))?;
        let mut nodes = Vec::new();
        self.list(b'}', |parser| parser.node().map(|node| nodes.push(node)))?;
        Ok(NamedMetadata { name, nodes })
    }

    /// `!kind !node`
    #[inline]
    pub fn attachment(&mut self) -> Result<Attachment> {
        let kind = if self.rest().starts_with(b"!dbg ") {
            self.advance(4);
            MdKind::DBG
        } else {
            let name = self.metadata_name()?;
            *self.kinds.entry(name).or_insert_with_key(|name| {
                let (name, fixed) = (self.pools.intern_symbol(name), &self.scope.module.metadata.kinds);
                fixed.keys().find(|&kind| fixed[kind] == name).unwrap_or_else(|| {
                    self.batch.kinds.push(name);
                    MdKind::new(fixed.len() + self.batch.kinds.len() - 1)
                })
            })
        };
        Ok(Attachment { kind, node: self.node()? })
    }

    /// A node, by its number or written out.
    #[inline]
    pub fn node(&mut self) -> Result<MdId> {
        let start = self.at;
        if let [b'!', b'0'..=b'9', ..] = self.rest() {
            let number = self.numbered()?;
            return Ok(self.scope.node(number).unwrap_or_else(|| {
                self.undefined(start, format_args!("'!{number}'"));
                MdId::new(0)
            }));
        }
        self.enter_nested()?;
        let position = self.node_contents(Home::Inline, false)?;
        self.depth -= 1;
        self.inline_id(position)
    }

    pub fn inline_id(&self, position: usize) -> Result<MdId> {
        let index = self.scope.node_count() + position;
        ensure(index < MAX_ENTITIES, self.at, "the module has too many metadata nodes")
            .map(|()| MdId::new(index))
    }

    /// A node, a string, a constant or `null`.
    #[inline]
    pub fn metadata(&mut self) -> Result<MdRef> {
        let mut next = self.cursor;
        match self.rest() {
            [b'!', b'0'..=b'9', ..] => self.node().map(MdRef::from),
            _ if next.eat(b'!') && next.peek() == b'"' => {
                self.cursor = next;
                self.symbol().map(MdRef::from)
            }
            [b'!', ..] => self.node().map(MdRef::from),
            _ if self.eat_word("null") => Ok(MdRef::NULL),
            _ => Ok(MdRef::constant(self.typed_constant()?.1)),
        }
    }

    /// `{...}`
    pub fn metadata_list(&mut self) -> Result<SmallVec<[MdRef; 8]>> {
        let (start, mut operands) = (self.at, SmallVec::new());
        self.expect(b'{')?;
        self.list(b'}', |parser| parser.metadata().map(|operand| operands.push(operand)))?;
        ensure(operands.len() <= MAX_NODE_OPERANDS, start, "this node has too many operands")
            .map(|()| operands)
    }

    /// Reads `!{...}` or `!Kind(...)`, and returns its position in its chunk.
    fn node_contents(&mut self, home: Home, distinct: bool) -> Result<usize> {
        let start = self.at;
        if !self.eat(b'!') {
            return Err(self.expected("a metadata node"));
        }
        let word = self.word();
        if word.is_empty() {
            let operands = self.metadata_list()?;
            return Ok(self.chunk(home).push_tuple(&operands, distinct));
        }
        let kind = NodeKind::ALL.iter().find(|kind| kind.keyword().as_bytes() == word);
        let &kind =
            kind.ok_or_else(|| fault(start, format_args!("'!{}' is not a kind of node", excerpt(word))))?;
        self.advance(word.len());
        self.expect(b'(')?;
        if kind != NodeKind::Expression {
            return self.specialized_node(kind, home, distinct, start);
        }
        let mut elements = SmallVec::<[u64; 8]>::new();
        self.list(b')', |parser| {
            let named = parser.eat_known(|word| OPERATIONS.value(word).or_else(|| ENCODINGS.value(word)));
            elements.push(match named {
                Some(value) => value.into(),
                None if parser.peek() == b'D' => return Err(parser.expected("a DWARF operation")),
                None => parser.unsigned(u64::MAX)?,
            });
            Ok(())
        })?;
        ensure(elements.len() <= MAX_NODE_OPERANDS, start, "this expression is too long")?;
        Ok(match home {
            Home::Numbered => self.batch.numbered.push_expression(&elements, distinct),
            Home::Inline => self.inline_expression(&elements),
        })
    }

    /// The same few expressions recur in every function, so a batch stores each once.
    pub fn inline_expression(&mut self, elements: &[u64]) -> usize {
        self.expressions.get(elements).copied().unwrap_or_else(|| {
            let position = self.batch.inline.push_expression(elements, false);
            self.expressions.insert(elements.into(), position);
            position
        })
    }
}
