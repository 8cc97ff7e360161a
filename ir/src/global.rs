//! Functions, variables, aliases, ifuncs and comdats.

use crate::{Align, Attachment, AttrListId, AttrSetId, Body, CallingConv, ComdatId, Symbol, TypeId, Value};

keywords! {
    /// How the linker treats a symbol.
    Linkage {
        External = "external", AvailableExternally = "available_externally", LinkOnceAny = "linkonce",
        LinkOnceOdr = "linkonce_odr", WeakAny = "weak", WeakOdr = "weak_odr", Appending = "appending",
        Internal = "internal", Private = "private", ExternWeak = "extern_weak", Common = "common",
    }
}

impl Linkage {
    /// Whether no other module can name the symbol.
    pub const fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    /// Whether the linker may pick a definition that does something else altogether.
    pub const fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnceAny | Self::WeakAny | Self::ExternWeak | Self::Common)
    }

    /// Whether the linker may pick another copy of the same source, perhaps less optimised.
    pub const fn is_odr(self) -> bool {
        matches!(self, Self::LinkOnceOdr | Self::WeakOdr | Self::AvailableExternally)
    }
}

keywords! {
    /// Who can see a symbol at run time.
    Visibility { Default = "default", Hidden = "hidden", Protected = "protected" }
}

keywords! {
    /// How a symbol crosses the boundary of a DLL.
    DllStorage { Default = "", Import = "dllimport", Export = "dllexport" }
}

keywords! {
    /// Whether a global has a copy per thread, and how it is reached.
    ThreadLocal {
        No = "", GeneralDynamic = "generaldynamic", LocalDynamic = "localdynamic",
        InitialExec = "initialexec", LocalExec = "localexec",
    }
}

keywords! {
    /// Where a global's address is of no significance.
    UnnamedAddr { None = "", Global = "unnamed_addr", Local = "local_unnamed_addr" }
}

keywords! {
    /// How the linker chooses among comdats of one name.
    ComdatKind {
        Any = "any", ExactMatch = "exactmatch", Largest = "largest",
        NoDeduplicate = "nodeduplicate", SameSize = "samesize",
    }
}

/// A group of globals that the linker keeps or drops together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comdat {
    /// Its name.
    pub name: Symbol,
    /// Its selection rule.
    pub kind: ComdatKind,
}

bitflags::bitflags! {
    /// A variable's sanitizer settings.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Sanitizer: u8 {
        /// `no_sanitize_address`
        const NO_ADDRESS = 1;
        /// `no_sanitize_hwaddress`
        const NO_HWADDRESS = 2;
        /// `sanitize_memtag`
        const MEMTAG = 4;
        /// `sanitize_address_dyninit`
        const DYNINIT = 8;
    }
}

/// A symbol of the module. An empty [`Symbol`] means that there is no name, section or partition.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields are LLVM's own")]
pub struct Global {
    pub name: Symbol,
    /// The pointer type of its address.
    pub ty: TypeId,
    /// The type of what is at that address: for a function, its signature.
    pub value_type: TypeId,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: DllStorage,
    pub thread_local: ThreadLocal,
    pub unnamed_addr: UnnamedAddr,
    /// Also set where the linkage or visibility implies it.
    pub dso_local: bool,
    pub align: Option<Align>,
    pub section: Symbol,
    pub partition: Symbol,
    pub comdat: Option<ComdatId>,
    pub attachments: Vec<Attachment>,
    pub kind: GlobalKind,
}

/// What a global is.
#[derive(Clone, Debug)]
pub enum GlobalKind {
    /// A function, defined or declared.
    Function(Function),
    /// A variable, defined or declared.
    Variable(Variable),
    /// Another name for this address.
    Alias(Value),
    /// A function whose address this resolver picks at load time.
    IFunc(Value),
}

/// What only functions have.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are LLVM's own")]
pub struct Function {
    pub calling_conv: CallingConv,
    pub attributes: AttrListId,
    /// `prefalign`
    pub preferred_align: Option<Align>,
    pub gc: Symbol,
    pub prefix: Option<Value>,
    pub prologue: Option<Value>,
    pub personality: Option<Value>,
    /// `None` for a declaration.
    pub body: Option<Box<Body>>,
}

/// What only variables have.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are LLVM's own")]
pub struct Variable {
    /// `None` for a declaration.
    pub initializer: Option<Value>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub code_model: Symbol,
    pub sanitizer: Sanitizer,
    pub attributes: AttrSetId,
}

impl Global {
    /// An external global with every property at its default.
    pub fn new(name: Symbol, ty: TypeId, value_type: TypeId, kind: GlobalKind) -> Self {
        Self {
            name,
            ty,
            value_type,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: DllStorage::Default,
            thread_local: ThreadLocal::No,
            unnamed_addr: UnnamedAddr::None,
            dso_local: false,
            align: None,
            section: Symbol::EMPTY,
            partition: Symbol::EMPTY,
            comdat: None,
            attachments: Vec::new(),
            kind,
        }
    }

    /// This global as a function.
    #[inline]
    pub fn function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    /// This global as a function, to change.
    pub fn function_mut(&mut self) -> Option<&mut Function> {
        if let GlobalKind::Function(function) = &mut self.kind { Some(function) } else { None }
    }

    /// This global as a variable.
    #[inline]
    pub fn variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// The body, if this is a function definition.
    #[inline]
    pub fn body(&self) -> Option<&Body> {
        self.function()?.body.as_deref()
    }

    /// Whether it is defined elsewhere.
    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Function(function) => function.body.is_none(),
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
    }

    /// The constants that it refers to outside a body.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let operands = match &self.kind {
            GlobalKind::Function(f) => [f.prefix, f.prologue, f.personality],
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
        };
        operands.into_iter().flatten()
    }
}
