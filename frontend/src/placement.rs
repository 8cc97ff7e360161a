//! Where each attribute may stand. The parser and the verifier both check it.

use attrium_ir::AttrKind;

/// What an attribute stands on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Function,
    Return,
    Argument,
}

impl Place {
    pub(crate) fn description(self) -> &'static str {
        ["a function", "a return value", "an argument"][self as usize]
    }
}

pub(crate) fn may_stand(kind: AttrKind, place: Place) -> bool {
    use AttrKind::*;
    match kind {
        StackAlignment => true,
        NoFree | Preallocated => place != Place::Return,
        Alignment
        | NoUndef
        | Dereferenceable
        | DereferenceableOrNull
        | InReg
        | NoFPClass
        | NoAlias
        | NoExt
        | NonNull
        | Range
        | SExt
        | ZExt => place != Place::Function,
        AllocAlign | AllocatedPointer | ByVal | ByRef | ElementType | InAlloca | Initializes | Nest
        | Captures | DeadOnUnwind | DeadOnReturn | ReadNone | ReadOnly | Returned | ImmArg | StructRet
        | SwiftError | SwiftSelf | SwiftAsync | Writable | WriteOnly => place == Place::Argument,
        _ => place == Place::Function,
    }
}
