//! The records of specialised metadata nodes: one table for both directions.
//!
//! A record starts with a header, whose lowest bit says `distinct`. Releases have only ever added fields
//! at the end, so a field that an old record lacks keeps its zero.

use attrium_ir::metadata::{Field, NodeKind};

/// What one position of a record holds.
#[derive(Clone, Copy)]
pub enum Part {
    /// A number, or one more than a metadata id, as the field's type says.
    Plain(Field),
    /// A metadata id that cannot be null, with nothing added.
    Required(Field),
    /// A number that is absent if it is this one.
    Unless(Field, u64),
    /// A field that nothing uses any more.
    Unused,
    /// A language, or a language's name if [`NAMED_LANGUAGE`] is set.
    Language,
    /// The fields of [`PTR_AUTH`], packed.
    PtrAuth,
    /// An enumerator's width, name and value.
    Enumerator,
    /// A count of words above a width, then the words.
    Wide(Field),
}

pub const NAMED_LANGUAGE: u64 = 1 << 63;

/// Each field with its lowest bit and its width.
pub const PTR_AUTH: [(Field, u32, u32); 5] = [
    (Field::PtrAuthKey, 0, 4),
    (Field::PtrAuthIsAddressDiscriminated, 4, 1),
    (Field::PtrAuthExtraDiscriminator, 5, 16),
    (Field::PtrAuthIsaPointer, 21, 1),
    (Field::PtrAuthAuthenticatesNullValues, 22, 1),
];

pub struct Layout {
    pub kind: NodeKind,
    pub code: u32,
    /// The header bits that every release since 14 sets.
    pub version: u64,
    /// The header bit that says that sizes and offsets are metadata, as they are since LLVM 21.
    pub metadata_sizes: u64,
    /// The field in the header's second bit.
    pub flag: Option<Field>,
    /// How many parts at the end LLVM 23 added. LLVM 22 refuses a record that has them.
    pub added: usize,
    pub parts: &'static [Part],
}

macro_rules! part {
    ($field:ident) => {
        Part::Plain(Field::$field)
    };
    (($($part:tt)*)) => {
        Part::$($part)*
    };
}

macro_rules! layouts {
    ($($kind:ident = $code:literal $(, $option:ident $value:expr)* => [$($part:tt)*])*) => {
        const LAYOUTS: &[Layout] = &[$({
            #[allow(unused_mut)]
            let mut layout = Layout {
                kind: NodeKind::$kind,
                code: $code,
                version: 0,
                metadata_sizes: 0,
                flag: None,
                added: 0,
                parts: &[$(part!($part)),*],
            };
            $(layout.$option = $value;)*
            layout
        }),*];
    };
}

layouts! {
    Location = 7 => [Line Column (Required(Field::Scope)) InlinedAt IsImplicitCode AtomGroup AtomRank]
    Generic = 12 => []
    Subrange = 13, version 4 => [Count LowerBound UpperBound Stride]
    Enumerator = 14, version 4, flag Some(Field::IsUnsigned) => [(Enumerator)]
    BasicType = 15, metadata_sizes 2, added 3 => [
        Tag Name Size Align Encoding Flags NumExtraInhabitants DataSize File Line Scope
    ]
    File = 16 => [Filename Directory ChecksumKind Checksum Source]
    DerivedType = 17, metadata_sizes 2 => [
        Tag Name File Line Scope BaseType Size Align Offset Flags ExtraData DwarfAddressSpace Annotations
        (PtrAuth)
    ]
    CompositeType = 18, version 2, metadata_sizes 4 => [
        Tag Name File Line Scope BaseType Size Align Offset Flags Elements RuntimeLang VtableHolder
        TemplateParams Identifier Discriminator DataLocation Associated Allocated Rank Annotations
        NumExtraInhabitants Specification (Unless(Field::EnumKind, u32::MAX as u64)) BitStride
    ]
    SubroutineType = 19, version 2 => [Flags Types Cc]
    CompileUnit = 20, added 1 => [
        (Language) File Producer IsOptimized Flags RuntimeVersion SplitDebugFilename EmissionKind Enums
        RetainedTypes (Unused) Globals Imports DwoId Macros SplitDebugInlining DebugInfoForProfiling
        NameTableKind RangesBaseAddress Sysroot Sdk SourceLanguageVersion Dialect
    ]
    Subprogram = 21, version 6 => [
        Scope Name LinkageName File Line Type ScopeLine ContainingType SpFlags VirtualIndex Flags Unit
        TemplateParams Declaration RetainedNodes ThisAdjustment ThrownTypes Annotations TargetFuncName
        KeyInstructions
    ]
    LexicalBlock = 22 => [Scope File Line Column]
    LexicalBlockFile = 23 => [Scope File Discriminator]
    Namespace = 24, flag Some(Field::ExportSymbols) => [Scope Name]
    TemplateTypeParameter = 25 => [Name Type Defaulted]
    TemplateValueParameter = 26 => [Tag Name Type Defaulted Value]
    GlobalVariable = 27, version 4 => [
        Scope Name LinkageName File Line Type IsLocal IsDefinition Declaration TemplateParams Align Annotations
    ]
    LocalVariable = 28, version 2 => [Scope Name File Line Type Arg Flags Align Annotations]
    Expression = 29, version 6 => []
    ObjCProperty = 30 => [Name File Line Setter Getter Attributes Type]
    ImportedEntity = 31 => [Tag Scope Entity Line Name File Elements]
    Module = 32 => [File Scope Name ConfigMacros IncludePath ApiNotes Line IsDecl]
    Macro = 33 => [Type Line Name Value]
    MacroFile = 34 => [Type Line File Nodes]
    GlobalVariableExpression = 37 => [Var Expr]
    Label = 40, flag Some(Field::IsArtificial) => [
        Scope Name File Line Column (Unless(Field::CoroSuspendIdx, u64::MAX))
    ]
    StringType = 41, metadata_sizes 2 => [
        Tag Name StringLength StringLengthExpression StringLocationExpression Size Align Encoding
    ]
    CommonBlock = 44 => [Scope Declaration Name File Line]
    GenericSubrange = 45 => [Count LowerBound UpperBound Stride]
    AssignId = 47 => []
    SubrangeType = 48, metadata_sizes 2 => [
        Name File Line Scope Size Align Flags BaseType LowerBound UpperBound Stride Bias
    ]
    FixedPointType = 49, metadata_sizes 2, added 3 => [
        Tag Name Size Align Encoding Flags Kind Factor (Wide(Field::Numerator)) (Wide(Field::Denominator))
        File Line Scope
    ]
}

/// Positions in [`LAYOUTS`] by record code and by kind; out of range where there is none.
const INDEX: [[u8; 64]; 2] = {
    let (mut index, mut position) = ([[u8::MAX; 64]; 2], 0);
    while position < LAYOUTS.len() {
        index[0][LAYOUTS[position].code as usize] = position as u8;
        index[1][LAYOUTS[position].kind as usize] = position as u8;
        position += 1;
    }
    index
};

impl Layout {
    pub fn of_code(code: u32) -> Option<&'static Self> {
        LAYOUTS.get(usize::from(*INDEX[0].get(code as usize)?))
    }

    /// `None` for a tuple.
    pub fn of_kind(kind: NodeKind) -> Option<&'static Self> {
        LAYOUTS.get(usize::from(INDEX[1][kind as usize]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_of_every_kind_is_in_its_record_once() {
        for &kind in NodeKind::ALL.iter().filter(|kind| kind.has_fixed_shape()) {
            let layout = Layout::of_kind(kind).unwrap();
            let stored = layout.parts.iter().flat_map(|part| match *part {
                Part::Plain(field) | Part::Required(field) | Part::Unless(field, _) | Part::Wide(field) => {
                    vec![field]
                }
                Part::Unused => vec![],
                Part::Language => vec![Field::Language, Field::SourceLanguageName],
                Part::PtrAuth => PTR_AUTH.map(|entry| entry.0).to_vec(),
                Part::Enumerator => vec![Field::Name, Field::Value],
            });
            let mut stored: Vec<Field> = stored.chain(layout.flag).collect();
            let mut expected: Vec<Field> = kind.fields().iter().map(|spec| spec.field).collect();
            stored.sort();
            expected.sort();
            assert_eq!(stored, expected, "{kind:?}");
        }
    }
}
