//! Metadata: references, attachments and the definitions of nodes.

use attrium_ir::metadata::{Field, FieldSpec, FieldType, MdRefKind, Node, NodeKind, Vocabulary};
use attrium_ir::{Attachment, MdId, MdKind, MdRef};
use smallvec::SmallVec;

use super::Printer;
use crate::words::{DW_OP_CONSTS, ENCODINGS, FLAGS, OPERATIONS, SUBPROGRAM_FLAGS, Words, argument_count};

const DW_OP_LLVM_CONVERT: u64 = 0x1001;

// Two of the `DIFlag`s are fields of two bits, and one is a pair of others. These are printed first.
const ACCESSIBILITY: u64 = 3;
const INHERITANCE: u64 = 3 << 16;
const INDIRECT_VIRTUAL_BASE: u64 = 0x24;

/// A global's attachments in the order that they are printed.
pub fn in_order(attachments: &[Attachment]) -> impl Iterator<Item = Attachment> {
    let mut sorted = SmallVec::<[Attachment; 4]>::from_slice(attachments);
    sorted.sort_by_key(|attachment| attachment.kind);
    sorted.into_iter()
}

/// Whether LLVM prints a field that has its default, where that depends on the node's other fields.
fn is_printed_anyway(node: Node<'_>, field: Field) -> bool {
    const VIRTUALITY: u64 = 3;
    const RATIONAL: u64 = 2;
    match field {
        Field::VirtualIndex => node.number(Field::SpFlags) & VIRTUALITY != 0,
        Field::Checksum => node.number(Field::ChecksumKind) != 0,
        Field::Language => node.number(Field::SourceLanguageName) == 0,
        Field::Numerator | Field::Denominator => node.number(Field::Kind) == RATIONAL,
        Field::PtrAuthIsAddressDiscriminated
        | Field::PtrAuthIsaPointer
        | Field::PtrAuthAuthenticatesNullValues => node.number(Field::PtrAuthKey) != 0,
        _ => false,
    }
}

impl Printer<'_, '_> {
    #[inline]
    pub(super) fn attachment(&mut self, Attachment { kind, node }: Attachment) {
        match kind {
            MdKind::DBG => self.out.text("!dbg "),
            _ => self.out.metadata_name(self.module.metadata.kinds[kind]).text(" "),
        };
        self.node(node);
    }

    pub(super) fn named_metadata(&mut self) {
        for (index, named) in self.module.metadata.named.iter().enumerate() {
            self.out.text_if(index == 0, "\n").metadata_name(named.name);
            self.references(" = !{", named.nodes.iter().map(|&node| node.into()));
            self.out.text("\n");
        }
    }

    #[inline]
    fn node(&mut self, id: MdId) {
        match self.slots.survey().node_number(id) {
            Some(number) => _ = self.out.text("!").number(number),
            None => self.dwarf_expression(self.module.metadata.node(id)),
        }
    }

    pub(super) fn reference(&mut self, reference: MdRef) {
        match reference.kind() {
            MdRefKind::Null => _ = self.out.text("null"),
            MdRefKind::Node(id) => self.node(id),
            MdRefKind::String(text) => _ = self.out.text("!").string(text),
            MdRefKind::Constant(value) => self.typed_constant(value),
        }
    }

    fn references(&mut self, open: &str, references: impl Iterator<Item = MdRef>) {
        self.out.text(open);
        for (index, reference) in references.enumerate() {
            self.out.comma(index);
            self.reference(reference);
        }
        self.out.text("}");
    }

    fn dwarf_expression(&mut self, node: Node<'_>) {
        self.out.text("!DIExpression(");
        let mut elements = node.elements().enumerate();
        while let Some((index, operation)) = elements.next() {
            let Some(name) = OPERATIONS.name(operation) else {
                self.out.comma(index).number(operation);
                continue;
            };
            self.out.comma(index).text(OPERATIONS.prefix).text(name);
            for (position, argument) in elements.by_ref().take(argument_count(name)) {
                self.out.text(", ");
                if operation == DW_OP_LLVM_CONVERT && position == index + 2 {
                    self.named_number(&ENCODINGS, argument);
                } else {
                    self.out.number(argument);
                }
            }
        }
        self.out.text(")");
    }

    pub(super) fn node_definition(&mut self, number: usize) {
        let node = self.module.metadata.node(self.slots.survey().nodes[number]);
        self.out
            .text_if(number == 0, "\n")
            .text("!")
            .number(number as u64)
            .text(" = ")
            .text_if(node.is_distinct(), "distinct ");
        if node.kind() == NodeKind::Tuple {
            self.references("!{", node.references().iter().copied());
            self.out.text("\n");
            return;
        }
        self.out.text("!").text(node.kind().keyword()).text("(");
        let mut count = 0;
        for spec in node.kind().fields() {
            let is_default = match spec.ty {
                FieldType::Size => {
                    let size = node.reference_at(spec);
                    size.is_null()
                        || size.as_constant().and_then(|size| self.pools.as_unsigned(size)) == Some(0)
                }
                ty if ty.is_reference() => node.reference_at(spec).is_null(),
                _ => node.number_at(spec) == spec.default.into(),
            };
            if !is_default || spec.always_printed || spec.required || is_printed_anyway(node, spec.field) {
                self.out.comma(count).text(spec.field.keyword()).text(": ");
                if spec.ty.is_reference() {
                    self.reference_field(node, spec)
                } else {
                    self.number_field(node, spec)
                }
                count += 1;
            }
        }
        if node.kind() == NodeKind::Generic && node.references().len() > 1 {
            self.references(", operands: {", node.references()[1..].iter().copied());
        }
        self.out.text(")\n");
    }

    fn reference_field(&mut self, node: Node<'_>, spec: &FieldSpec) {
        let reference = node.reference_at(spec);
        let is_integer =
            |value| self.module.constant_type(value).is_some_and(|ty| self.pools.int_bits(ty).is_some());
        match (spec.ty, reference.kind()) {
            (FieldType::String | FieldType::Text, _) => {
                _ = self.out.string(reference.as_string().unwrap_or_default())
            }
            (FieldType::BigInt, MdRefKind::Null) => _ = self.out.text("0"),
            (FieldType::Size | FieldType::Signed | FieldType::BigInt, MdRefKind::Constant(value))
                if is_integer(value)
                    && !(spec.ty == FieldType::Signed && node.kind() == NodeKind::SubrangeType) =>
            {
                self.out.integer(value, spec.ty != FieldType::Size && node.number(Field::IsUnsigned) == 0);
            }
            (FieldType::Bound, MdRefKind::Node(id)) => {
                match self.module.metadata.node(id).elements().take(3).collect::<Vec<_>>()[..] {
                    [DW_OP_CONSTS, bound] => _ = self.out.signed(bound as i64),
                    _ => self.node(id),
                }
            }
            _ => self.reference(reference),
        }
    }

    fn number_field(&mut self, node: Node<'_>, spec: &FieldSpec) {
        let number = node.number_at(spec);
        match spec.ty {
            FieldType::Bool => _ = self.out.text(if number == 0 { "false" } else { "true" }),
            FieldType::I32 => _ = self.out.signed(number as i64),
            FieldType::Optional => _ = self.out.number(number - 1),

            FieldType::Flags => {
                self.debug_flags(&FLAGS, number, &[ACCESSIBILITY, INHERITANCE, INDIRECT_VIRTUAL_BASE])
            }
            FieldType::SpFlags => self.debug_flags(&SUBPROGRAM_FLAGS, number, &[]),
            FieldType::Enum(vocabulary) => {
                self.named_number(
                    Words::of(vocabulary).0,
                    number - u64::from(vocabulary == Vocabulary::EnumKind),
                );
            }
            _ => _ = self.out.number(number),
        }
    }

    fn named_number(&mut self, words: &Words, number: u64) {
        match words.name(number) {
            Some(name) => self.out.text(words.prefix).text(name),
            None => self.out.number(number),
        };
    }

    fn debug_flags(&mut self, words: &Words, all: u64, groups: &[u64]) {
        let (mut rest, mut separator) = (all, "");
        let groups =
            groups.iter().copied().filter(|&group| group != INDIRECT_VIRTUAL_BASE || all & group == group);
        for mask in groups.chain((0..64 - all.leading_zeros()).map(|bit| 1 << bit)) {
            if let Some(name) = Some(rest & mask).filter(|&flag| flag != 0).and_then(|flag| words.name(flag))
            {
                self.out.text(std::mem::replace(&mut separator, " | ")).text(words.prefix).text(name);
                rest &= !mask;
            }
        }
        if rest != 0 || all == 0 {
            self.out.text(separator).number(rest);
        }
    }
}
