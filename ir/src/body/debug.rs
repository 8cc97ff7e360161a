//! Debug records, and metadata that refers to a body's own values.

use crate::{Attachment, Body, InstId, MdId, MdRef, Value};

/// Metadata as an operand of an intrinsic or a debug record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MdOperand {
    /// A node or a string.
    Ref(MdRef),
    /// A local or a constant, as in `metadata ptr %x`.
    Value(Value),
    /// `!DIArgList(...)`
    List(Box<[Value]>),
}

keywords! {
    /// What a debug record says.
    DebugRecordKind {
        Value = "dbg_value", Declare = "dbg_declare", Assign = "dbg_assign", Label = "dbg_label",
        DeclareValue = "dbg_declare_value",
    }
}

/// A `#dbg_` line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugRecord {
    /// The instruction that follows it.
    pub before: InstId,
    /// Its kind.
    pub kind: DebugRecordKind,
    /// The variable's value or address; null for a label.
    pub value: MdOperand,
    /// The `DILocalVariable` or `DILabel`.
    pub variable: MdRef,
    /// The `DIExpression`; null for a label.
    pub expression: MdRef,
    /// The `DILocation`.
    pub location: MdRef,
    /// The `DIAssignID`, address and address expression of a `#dbg_assign`.
    pub assignment: Option<Box<(MdRef, MdOperand, MdRef)>>,
}

impl Body {
    /// Drops the source locations and debug records. `keep` says what becomes of each other attachment.
    pub fn strip_debug_info(&mut self, mut keep: impl FnMut(Attachment) -> Option<MdId>) {
        self.locations = Vec::new();
        self.debug_records = Vec::new();
        self.attachments.retain_mut(|(_, each)| keep(*each).map(|node| each.node = node).is_some());
    }
}
