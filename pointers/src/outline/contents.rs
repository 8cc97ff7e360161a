//! The initialiser of a variable, as a summary has it.

use attrium_ir::{CastOp, ConstantKind, EntityRef, GlobalId, MdKind, Op, Value};
use attrium_program::initializers::{Piece, read_bits, visit_pieces};
use attrium_program::summary::quote;

use super::{Outliner, graph};
use crate::bounds::class_word;
use crate::constants::MAX_INDIRECTIONS;
use crate::constraint::Constraints;
use crate::shape::is_plain_word;

/// A run of zeros that is this long is given by its length.
const LONG_RUN: usize = 16;

/// What a variable starts with.
pub struct Contents {
    /// Its parts, in order.
    pub pieces: Vec<String>,
    /// Whether it is a vtable, of which each part is a word.
    pub is_table: bool,
    /// The classes that it serves, each after the offset that their objects point to.
    pub classes: Vec<(u64, String)>,
}

enum Part {
    Word(String),
    Bytes(Vec<u8>),
    Zeros(i64),
}

impl Outliner<'_> {
    fn part(&self, piece: &Piece, names: &[String]) -> Option<Part> {
        let (program, pools) = (&self.program, &self.program.module.pools);
        let bytes = || {
            (0..piece.size)
                .map(|at| Some(read_bits(program.module, piece.value, at, 1)?.0 as u8))
                .collect::<Option<_>>()
        };
        Some(match pools.constant_kind(piece.value) {
            Some(ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => Part::Zeros(piece.size),
            Some(ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Data(_)) => {
                Part::Bytes(bytes()?)
            }
            _ if !is_plain_word(program.module, piece.ty) => return None,
            Some(ConstantKind::Expr(expr))
                if expr.op == Op::Cast(CastOp::IntToPtr)
                    && let Some(number) = pools.as_signed(expr.operands[0])
                    && program
                        .module
                        .constant_type(expr.operands[0])
                        .is_some_and(|ty| is_plain_word(program.module, ty)) =>
            {
                Part::Word(number.to_string())
            }
            _ => Part::Word(self.address(piece.value, names)?),
        })
    }

    /// A constant, if it is a symbol with an offset.
    pub fn address(&self, constant: Value, names: &[String]) -> Option<String> {
        // So long a chain of aliases has no word, and asking for one would walk it to its end.
        let next = |&id: &GlobalId| self.program.module.aliasee(id)?.as_global();
        if std::iter::successors(constant.as_global(), next).nth(MAX_INDIRECTIONS).is_some() {
            return None;
        }
        let word = self.program.constant_word(constant, &mut Constraints::default());
        let name = &names[graph::global(word.base)?.index()];
        word.shift.point().map(|offset| if offset == 0 { name.clone() } else { format!("{name}+{offset}") })
    }

    /// `None` if it has something that only a linker can work out, such as the distance between two symbols.
    pub fn contents(&self, id: GlobalId, names: &[String]) -> Option<Contents> {
        let (module, word) = (self.program.module, self.program.word_size as i64);
        let size: i64 = module.layout.alloc_size(&module.pools, module[id].value_type)?.try_into().ok()?;
        let (mut found, mut parts, mut end) = (Vec::new(), Vec::new(), 0);
        visit_pieces(module, module[id].variable()?.initializer?, &(0..=i64::MAX), &mut |piece| {
            found.push(piece)
        })?;
        for piece in found {
            parts.extend([Part::Zeros(piece.offset - end), self.part(&piece, names)?]);
            end = piece.offset + piece.size;
        }
        parts.push(Part::Zeros(size - end));

        let types = module[id].attachments.iter().filter(|attachment| attachment.kind == MdKind::TYPE);
        let class = |node| match *module.metadata.tuple(node)? {
            [offset, class] => {
                Some((module.pools.as_unsigned(offset.as_constant()?)?, class_word(module, class)))
            }
            _ => None,
        };
        let mut classes: Vec<_> = types.filter_map(|attachment| class(attachment.node)).collect();
        let is_table =
            !classes.is_empty() || [b"_ZTV", b"_ZTC"].iter().any(|start| module.name(id).starts_with(*start));
        classes.retain(|class| !class.1.ends_with(".virtual"));
        classes.sort_unstable();
        classes.dedup();

        let (mut pieces, mut bytes) = (Vec::new(), Vec::new());
        let flush = |pieces: &mut Vec<String>, bytes: &mut Vec<u8>| {
            pieces.extend((!bytes.is_empty()).then(|| format!("c{}", quote(std::mem::take(bytes)))));
        };
        for part in parts {
            match part {
                Part::Zeros(count) if is_table && count % word == 0 => {
                    pieces.extend((0..count / word).map(|_| "0".into()))
                }
                Part::Zeros(_) | Part::Bytes(_) if is_table => return None,
                Part::Zeros(count) if count < LONG_RUN as i64 => bytes.extend((0..count).map(|_| 0)),
                Part::Bytes(more) => bytes.extend(more),
                Part::Zeros(count) => {
                    flush(&mut pieces, &mut bytes);
                    pieces.push(format!("0*{count}"));
                }
                Part::Word(text) => {
                    flush(&mut pieces, &mut bytes);
                    pieces.push(text);
                }
            }
        }
        flush(&mut pieces, &mut bytes);
        Some(Contents { pieces, is_table, classes })
    }
}
