//! Writes the descriptions that the functions use, each after those that it refers to.
//!
//! Types refer to each other in circles. Where a description would need one that is still open, it gets an outline of
//! that, in which structs are only declared.

use attrium_ir::metadata::{Field, NodeKind};
use attrium_ir::{GlobalId, MdId, MdKind};
use rspirv::spirv::{Capability, StorageClass};
use rustc_hash::FxHashMap;

use super::describe::{Describer, Description, Operand, nicknames};
use crate::Version;
use crate::debug_info::DebugOp;
use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::code::{Id, Word};
use crate::write::items::{Detail, Item, Shape};

type Key = (MdId, Detail);

struct Writer<'w, 'a> {
    builder: &'w mut Builder<'a>,
    describer: Describer<'a>,
    /// For each description that was begun, whether it has been written.
    states: FxHashMap<Key, bool>,
    /// The members that were named before they were described.
    promised: Vec<Key>,
    /// The instructions that have no node, by their number and operands.
    inner: FxHashMap<(u32, Vec<Word>), Id>,
}

impl Builder<'_> {
    /// Describes the nodes in `used`, and what the compile units list. `written` are the globals of the module.
    pub fn describe_nodes(&mut self, used: Vec<Key>, written: &[GlobalId]) -> Result<()> {
        let (module, metadata) = (self.module, &self.module.metadata);
        let listed = metadata.named_nodes(self.pools, "llvm.dbg.cu").iter().copied();
        let named = used.iter().filter_map(|key| metadata.node(key.0).node(Field::Unit));
        let units: Vec<MdId> = listed.chain(named.take(1)).collect();
        let Some(&unit) = units.first() else { return Ok(()) };
        let is_non_semantic = self.is_non_semantic();
        if is_non_semantic {
            self.allow_non_semantic("this set of debug information")?;
        }
        // A global variable has a node for its place, which names the one for the variable.
        let variable = |id: MdId| metadata.node(id).node(Field::Var).unwrap_or(id);
        let attached = written.iter().flat_map(|&global| {
            let nodes = module[global].attachments.iter().filter(|each| each.kind == MdKind::DBG);
            nodes.map(move |each| (variable(each.node), global))
        });
        let describer = Describer {
            module,
            is_non_semantic,
            unit,
            definitions: attached.collect(),
            nicknames: nicknames(module),
        };
        let mut roots = units.clone();
        for id in units.into_iter().chain(used.iter().map(|key| key.0)) {
            let lists = [Field::Enums, Field::Globals, Field::RetainedNodes]
                .map(|field| describer.list(metadata.node(id), field));
            let nodes = lists.into_iter().flatten().filter_map(|each| each.as_node()).map(variable);
            roots.extend(nodes.filter(|&id| {
                matches!(
                    metadata.node(id).kind(),
                    NodeKind::CompositeType | NodeKind::GlobalVariable | NodeKind::LocalVariable
                )
            }));
        }
        let (states, promised, inner) = Default::default();
        let mut writer = Writer { builder: self, describer, states, promised, inner };
        for root in roots.into_iter().map(|id| (id, Detail::Full)).chain(used) {
            writer.promised.push(root);
            while let Some(key) = writer.promised.pop() {
                writer.write(key);
            }
        }
        Ok(())
    }

    /// Asking for a non-semantic set allows its extension, as it does with llvm-spirv.
    pub fn allow_non_semantic(&mut self, what: &str) -> Result<()> {
        const NAME: &str = "SPV_KHR_non_semantic_info";
        if self.cx.options.extension(NAME) == Some(false) {
            return self.require_version(Version::V1_6, what);
        }
        self.unit.needs.add_extension(NAME);
        Ok(())
    }
}

impl Writer<'_, '_> {
    fn is_open(&self, key: Key) -> bool {
        self.states.get(&key) == Some(&false)
    }

    /// The description that an operand of one with this `detail` stands for. `None` if every one is open.
    fn target(&self, operand: &Operand, detail: Detail) -> Option<Key> {
        let is_type = |id| self.describer.module.metadata.node(id).kind() == NodeKind::CompositeType;
        let full = |id| {
            self.states.get(&(id, Detail::Full)).map_or(detail == Detail::Full, |&is_written| is_written)
        };
        let key = match *operand {
            Operand::Type(id) | Operand::Scope(id) | Operand::Member(id) if full(id) => (id, Detail::Full),
            Operand::Scope(id) if !is_type(id) => (id, Detail::Full),
            Operand::Type(id) | Operand::Scope(id) | Operand::Member(id) => (id, Detail::Outline),
            _ => return None,
        };
        Some(key).filter(|&key| !self.is_open(key))
    }

    fn comes_later(&self, operand: &Operand) -> bool {
        matches!(operand, Operand::Member(_)) && !self.describer.is_non_semantic
    }

    /// What `operand` needs that has not been begun.
    fn missing(&self, operand: &Operand, detail: Detail) -> Option<Key> {
        match operand {
            Operand::Inner(inner) => inner.1.iter().find_map(|operand| self.missing(operand, detail)),
            _ if self.comes_later(operand) => None,
            _ => self.target(operand, detail).filter(|key| !self.states.contains_key(key)),
        }
    }

    fn write(&mut self, root: Key) {
        let mut next = Some(root).filter(|key| !self.states.contains_key(key));
        let mut stack: Vec<(Key, Description, usize)> = Vec::new();
        loop {
            if let Some(key) = next.take() {
                self.states.insert(key, false);
                stack.push((key, self.describer.describe(key.0, key.1 == Detail::Outline), 0));
            }
            let Some((key, description, done)) = stack.last_mut() else { return };
            if let Some(operand) = description.1.get(*done) {
                next = self.missing(operand, key.1);
                *done += usize::from(next.is_none());
                continue;
            }
            let operands: Vec<Word> = description.1.iter().map(|operand| self.word(operand, key.1)).collect();
            if description.0 == DebugOp::DebugTypePointer
                && operands[1] == Word::from(StorageClass::Generic as u32)
            {
                self.builder.try_capability(Capability::GenericPointer);
            }
            let id = self.builder.intern(Item::Debug(key.0, key.1));
            self.builder.debug_instruction(id, description.0 as u32, &operands);
            self.states.insert(*key, true);
            stack.pop();
        }
    }

    fn word(&mut self, operand: &Operand, detail: Detail) -> Word {
        let (node, detail) = match *operand {
            Operand::Text(ref text) => return self.builder.string(text).into(),
            Operand::Number(number) if self.describer.is_non_semantic => {
                return self.builder.uint(number).into();
            }
            Operand::Number(number) => return number.into(),
            Operand::Constant(number) => {
                let ty = self.builder.int_type(if number > u32::MAX.into() { 64 } else { 32 });
                return self.builder.int(ty, number).into();
            }
            Operand::Void => return self.builder.shaped(Shape::Void).into(),
            Operand::Global(global) => return self.builder.intern(Item::Global(global)).into(),
            Operand::Inner(Description(op, ref operands)) => {
                let key = (op as u32, operands.iter().map(|operand| self.word(operand, detail)).collect());
                let written =
                    self.inner.entry(key).or_insert_with_key(|key| self.builder.debug_effect(key.0, &key.1));
                return (*written).into();
            }
            Operand::Member(id) if self.comes_later(operand) => {
                self.promised.push((id, Detail::Full));
                (id, Detail::Full)
            }
            _ if let Some(key) = self.target(operand, detail) => key,
            Operand::Scope(_) => (self.describer.unit, Detail::Full),
            Operand::Type(_) | Operand::Member(_) => return self.word(&self.describer.void(), detail),
        };
        self.builder.intern(Item::Debug(node, detail)).into()
    }
}
