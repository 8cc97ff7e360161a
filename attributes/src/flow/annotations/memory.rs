//! Flows through memory.
//!
//! What is read may carry all that any write to the same bytes may, and all that its address may: to annotate a
//! variable or a field is to annotate what it holds. It must carry what all the stores of its cell must.

use attrium_ir::{AtomicOrdering, Body, Flags, InstId, Op, TypeId, Value};
use attrium_pointers::Extent;
use attrium_program::points_to::CellId;

use super::flows::Builder;
use super::graph::Node;

/// A copy of known length is followed in pieces of this many bytes, so that fields stay apart.
const PIECE: u64 = 4;
/// A longer copy is cut into this many larger pieces.
const MAX_PIECES: u64 = 64;

impl Builder<'_> {
    /// The nodes of the places that an access touches, with `escaped` if it may touch escaped memory.
    fn place_nodes(&mut self, pointer: Value, extent: Extent, writes: bool, escaped: &[Node]) -> Vec<Node> {
        let (places, is_escaped) = self.places.access(self.site.0, pointer, extent, writes);
        let escaped = if is_escaped { escaped } else { &[] };
        places.iter().map(|&place| self.place_node(place)).chain(escaped.iter().copied()).collect()
    }

    fn place_node(&mut self, place: usize) -> Node {
        while place >= self.place_nodes.len() {
            self.place_nodes.push(self.graph.add_node());
        }
        self.place_nodes[place]
    }

    pub fn read_places(&mut self, pointer: Value, extent: Extent, to: Node) {
        for place in self.place_nodes(pointer, extent, false, &[Node::OUTSIDE, Node::ESCAPED_STORAGE]) {
            self.mix(place, to);
        }
    }

    /// Reads all that can be reached through the pointers in these bytes.
    pub fn read_beyond(&mut self, pointer: Value, extent: Extent, to: Node) {
        let mut pending = vec![(self.places.held_at(self.site.0, pointer, extent), to)];
        while let Some(((objects, is_escaped), to)) = pending.pop() {
            if is_escaped {
                [Node::OUTSIDE, Node::ESCAPED_STORAGE].into_iter().for_each(|from| self.mix(from, to));
            }
            for object in objects {
                if !self.object_nodes.contains_key(&object) {
                    let (all, place) = (self.graph.add_node(), self.places.read_whole(object));
                    let place = self.place_node(place);
                    self.flow(place, all, false, None);
                    self.object_nodes.insert(object, all);
                    pending.push((self.places.held_in(object), all));
                }
                self.mix(self.object_nodes[&object], to);
            }
        }
    }

    fn fill(&mut self, pointer: Value, extent: Extent, from: Node, escaped: Node) {
        if from != Node::PLAIN {
            self.place_nodes(pointer, extent, true, &[escaped])
                .into_iter()
                .for_each(|place| self.mix(from, place));
        }
    }

    pub fn write_places(&mut self, pointer: Value, extent: Extent, from: Node) {
        self.fill(pointer, extent, from, Node::OUTSIDE);
    }

    /// These bytes carry what `address` does, through whichever pointer they are read.
    pub fn mark_storage(&mut self, pointer: Value, extent: Extent, address: Node) {
        self.fill(pointer, extent, address, Node::ESCAPED_STORAGE);
    }

    pub fn read(&mut self, pointer: Value, extent: Extent, to: Node) {
        let address = self.node(pointer);
        self.mix(address, to);
        self.read_places(pointer, extent, to);
    }

    pub fn write(&mut self, pointer: Value, extent: Extent, from: Node) {
        let address = self.node(pointer);
        self.write_places(pointer, extent, from);
        self.mark_storage(pointer, extent, address);
    }

    pub fn copy_memory(&mut self, to: Value, from: Value, length: Option<u64>) {
        let size = length.map(|length| length.div_ceil(MAX_PIECES).next_multiple_of(PIECE).max(PIECE));
        let pieces: Vec<Extent> = match length.zip(size) {
            Some((length, size)) => {
                let starts = (0..length.div_ceil(size)).map(|index| index * size);
                starts.map(|start| Extent::Bytes(start, Some(size.min(length - start)))).collect()
            }
            None => vec![Extent::Bytes(0, None)],
        };
        for piece in pieces {
            let bytes = self.graph.add_node();
            self.read(from, piece, bytes);
            self.write(to, piece, bytes);
        }
    }

    pub fn extent(&self, ty: TypeId) -> Extent {
        Extent::Bytes(0, self.module.layout.store_size(&self.module.pools, ty))
    }

    fn cell(&mut self, cell: CellId) -> Node {
        if let Some(&known) = self.cell_nodes.get(&cell) {
            return known;
        }
        let node = self.graph.add_node();
        for &constant in &self.points_to.initial(cell).constants {
            let from = self.node(constant);
            self.flow(from, node, true, None);
        }
        self.cell_nodes.insert(cell, node);
        node
    }

    pub fn access(&mut self, body: &Body, inst: InstId) {
        let (module, operands, result) = (self.module, body.operands(inst), self.frame().inst(inst));
        let cells =
            self.points_to.cells(self.site.0, inst).map_or(&[][..], |set| self.points_to.cell_set(set));
        let cells: Vec<Node> = cells.iter().map(|&cell| self.cell(cell)).collect();
        let Some(access) = module.memory_access(body, inst) else {
            self.stored = Default::default();
            return operands.iter().for_each(|&list| self.read(list, Extent::Object, result));
        };
        let (pointer, extent) = (access.pointer, self.extent(access.ty));
        let is_plain = access.access.ordering == AtomicOrdering::NotAtomic
            && !body[inst].flags.contains(Flags::VOLATILE);
        let is_slot =
            |value: Value| value.as_inst().is_some_and(|slot| matches!(body[slot].op, Op::Alloca { .. }));
        // Only a store to a stack slot is sure to leave the other slots alone. So `stored` holds either slots alone, or
        // a single other address.
        let keeps_others =
            is_slot(pointer) && (self.stored.len() != 1 || self.stored.keys().all(|&other| is_slot(other)));
        if !is_plain || !matches!(body[inst].op, Op::Load(_)) && !keeps_others {
            self.stored = Default::default();
        }
        match body[inst].op {
            Op::Load(_) => {
                match self.stored.get(&pointer).filter(|&&value| module.type_of(body, value) == access.ty) {
                    Some(&value) => {
                        let (value, address) = (self.node(value), self.node(pointer));
                        self.copy(value, result);
                        self.mix(address, result);
                    }
                    None => {
                        cells.into_iter().for_each(|cell| self.copy(cell, result));
                        self.read(pointer, extent, result);
                    }
                }
            }
            Op::Store(_) => {
                let value = self.node(operands[0]);
                cells.into_iter().for_each(|cell| self.copy(value, cell));
                self.write(pointer, extent, value);
                self.stored.extend(is_plain.then_some((pointer, operands[0])));
            }
            _ => {
                self.read(pointer, extent, result);
                for &operand in &operands[1..] {
                    let value = self.node(operand);
                    self.write(pointer, extent, value);
                }
                // The success flag of a `cmpxchg` is computed from the expected value too.
                if let Op::CmpXchg(..) = body[inst].op {
                    let expected = self.node(operands[1]);
                    self.mix(expected, result);
                }
            }
        }
    }

    /// Connects each write with the reads that it overlaps, once all are known.
    pub fn connect_memory(&mut self) {
        for (from, to) in self.places.flows() {
            self.flow(self.place_nodes[from], self.place_nodes[to], false, None);
        }
    }
}
