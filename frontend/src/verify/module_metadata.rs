//! The metadata of globals and of the module: its flags, and the lists that LLVM knows by name.

use std::cell::LazyCell;

use attrium_ir::{Attachment, EntityRef, GlobalId, GlobalKind, MdKind, MdRef, TypeId};
use rustc_hash::FxHashMap;

use super::{Check, Context, fault};

// How two modules' values of a flag are merged.
const REQUIRE: u64 = 3;
const APPEND: u64 = 5;
const APPEND_UNIQUE: u64 = 6;
const MAX: u64 = 7;
const MIN: u64 = 8;

impl Context<'_> {
    pub(super) fn global_attachments(&self, id: GlobalId) -> Check {
        let all = &self.module[id].attachments;
        for attachment in all.iter().filter(|each| each.kind != MdKind::DBG) {
            self.under_its_name(attachment.kind, self.global_attachment(id, *attachment))?;
        }
        Ok(())
    }

    fn global_attachment(&self, id: GlobalId, Attachment { kind, node }: Attachment) -> Check {
        let (global, pools) = (&self.module[id], self.pools);
        let operands = self.module.metadata.node(node).references();
        let is_single = || global.attachments.iter().filter(|each| each.kind == kind).nth(1).is_none();
        match kind {
            MdKind::ASSOCIATED | MdKind::IMPLICIT_REF => {
                let is_valid = matches!(operands, [only] if only.as_constant().is_some_and(|other| {
                    pools.is_pointer(self.type_of_constant(other)) && self.behind_aliases(other) != id.into()
                }));
                ensure!(is_valid, "expected one pointer, to something else");
                ensure!(kind == MdKind::ASSOCIATED || !global.is_declaration(), "it needs a definition");
            }
            MdKind::ABSOLUTE_SYMBOL => {
                let space = pools.address_space(global.ty).unwrap_or_default();
                let ty = pools.int_type(self.module.layout.pointer_bits(space));
                let anywhere = [MdRef::constant(pools.int(ty, -1)); 2];
                if operands != anywhere {
                    self.ranges(operands, ty)?;
                }
            }
            MdKind::PROF if global.variable().is_none() => {
                ensure!(
                    global.body().is_some() && is_single(),
                    "only a function definition has one, and just one"
                );
                let is_valid = match (self.text(operands.first()), operands.get(1)) {
                    (Some(b"function_entry_count" | b"synthetic_function_entry_count"), Some(count)) => {
                        count.as_constant().is_some()
                    }
                    _ => self.is_unknown_profile(operands),
                };
                ensure!(is_valid, "expected an entry count");
            }
            MdKind::KCFI_TYPE if global.function().is_some() => {
                let is_valid = matches!(*operands, [only] if self.integer_type(only) == Some(TypeId::I32));
                ensure!(is_valid && (global.is_declaration() || is_single()), "expected one i32");
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn named_lists(&self) -> Check {
        let metadata = &self.module.metadata;
        for named in &metadata.named {
            let name = self.pools.bytes(named.name);
            let is_text =
                |&node| matches!(metadata.node(node).references(), [only] if only.as_string().is_some());
            let (is_valid, expected) = match name {
                b"llvm.ident" | b"llvm.commandline" => {
                    (named.nodes.iter().all(is_text), "nodes of one string")
                }
                b"llvm.errno.tbaa" => (!named.nodes.is_empty(), "a tag"),
                _ => continue,
            };
            ensure!(is_valid, "!{}: expected {expected}", name.escape_ascii());
        }
        Ok(())
    }

    /// LLVM checks these in whichever node they stand.
    pub(super) fn trip_counts(&self) -> Check {
        const NAME: &str = "llvm.loop.estimated_trip_count";
        let Some(name) = self.pools.find_symbol(NAME) else { return Ok(()) };
        let metadata = &self.module.metadata;
        for node in metadata
            .ids()
            .filter_map(|id| metadata.tuple(id))
            .filter(|node| node.first() == Some(&name.into()))
        {
            let is_valid = matches!(*node, [_, count] if self.width(count).is_some_and(|bits| bits <= 32));
            ensure!(is_valid, "\"{NAME}\": expected one integer of up to 32 bits");
        }
        Ok(())
    }

    pub(super) fn module_flags(&self) -> Check {
        let (metadata, pools) = (&self.module.metadata, self.pools);
        let (mut values, mut required) = (FxHashMap::default(), Vec::new());
        for (position, &flag) in metadata.named_nodes(pools, "llvm.module.flags").iter().enumerate() {
            let parts = match metadata.tuple(flag) {
                Some(&[behavior, key, value]) => self.number(behavior).zip(key.as_string()).zip(Some(value)),
                _ => None,
            };
            let Some(((behavior @ 1..=MIN, key), value)) = parts else {
                return Err(fault(format_args!(
                    "module flag {position}: expected a behavior from 1 to 8, a name and a value"
                )));
            };
            let (key, name) = (pools.bytes(key), pools.bytes(key).escape_ascii());
            let (node, is_integer) = (self.operands_of(value), self.integer_type(value).is_some());
            let (is_valid, expected) = match behavior {
                REQUIRE => {
                    (matches!(node, Some([key, _]) if key.as_string().is_some()), "a name and a value")
                }
                APPEND | APPEND_UNIQUE => (node.is_some(), "a node"),
                MAX => (is_integer, "an integer"),
                MIN => {
                    let zero = self.integer_type(value).map(|ty| MdRef::constant(pools.zero(ty)));
                    (
                        zero.is_some_and(|zero| self.signed_order(value) >= self.signed_order(zero)),
                        "an integer that is not negative",
                    )
                }
                _ => (true, ""),
            };
            ensure!(is_valid, "module flag \"{name}\": its behavior needs {expected}");
            let (is_valid, expected) = match key {
                b"wchar_size" | b"SemanticInterposition" => (is_integer, "an integer"),
                b"CG Profile" => (
                    node.is_none_or(|edges| edges.iter().all(|&edge| self.is_call_graph_edge(edge))),
                    "a list of callers, callees and counts",
                ),
                b"Linker Options" => (
                    metadata.named.iter().any(|named| pools.bytes(named.name) == b"llvm.linker.options"),
                    "!llvm.linker.options in its place",
                ),
                _ => (true, ""),
            };
            ensure!(is_valid, "module flag \"{name}\": expected {expected}");
            if let (REQUIRE, Some(&[key, value])) = (behavior, node) {
                required.extend(self.text(Some(&key)).zip(Some(value)));
            } else {
                ensure!(values.insert(key, value).is_none(), "module flag \"{name}\": it is given twice");
            }
        }
        let representatives = LazyCell::new(|| metadata.representatives());
        let merged =
            |value: MdRef| value.as_node().map_or(value, |node| representatives[node.index()].into());
        for (key, wanted) in required {
            ensure!(
                values.get(key).is_some_and(|&value| value == wanted || merged(value) == merged(wanted)),
                "module flag \"{}\": it does not have the value that another flag requires",
                key.escape_ascii()
            );
        }
        let [platform, version] = ["aarch64-elf-pauthabi-platform", "aarch64-elf-pauthabi-version"];
        let is_set =
            |key: &str| values.get(key.as_bytes()).is_some_and(|&value| self.number(value).is_some());
        ensure!(
            is_set(platform) == is_set(version),
            "the module flags \"{platform}\" and \"{version}\" go together"
        );
        Ok(())
    }

    fn is_call_graph_edge(&self, edge: MdRef) -> bool {
        let is_code = |end: MdRef| {
            let global = end.as_constant().and_then(|end| self.behind_casts(None, end).as_global());
            end.is_null() || global.is_some_and(|id| matches!(self.module[id].kind, GlobalKind::Function(_)))
        };
        matches!(self.operands_of(edge), Some(&[from, to, count])
            if is_code(from) && is_code(to) && self.width(count).is_some())
    }
}
