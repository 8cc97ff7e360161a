//! The symbols of native code, which is all that is known of it.

use object::{Architecture, BinaryFormat, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind};

use super::lookups;

/// Symbols that only the run-time libraries define: the C library's start-up code (glibc and musl, Bionic,
/// newlib), its loader, threads and mathematics, the C++ libraries, the unwinder and the compiler's helpers.
const RUNTIME_MARKS: [&str; 10] = [
    "__libc_start_main",
    "__libc_init",
    "__libc_init_array",
    "__tls_get_addr",
    "__pthread_key_create",
    "erfcf",
    "__gxx_personality_v0",
    "_ZNSt3__14coutE",
    "_Unwind_RaiseException",
    "__popcountdi2",
];

/// A native object, archive member or shared library. Its names are as the IR spells them.
#[derive(Default)]
pub struct Native {
    /// What it defines.
    pub defined: Vec<Box<[u8]>>,
    /// What it needs from elsewhere.
    pub(crate) needed: Vec<Box<[u8]>>,
    /// What it uses only if the program has it: weak references, and strings that it may look up.
    pub(crate) optional: Vec<Box<[u8]>>,
    pub(crate) is_shared: bool,
    /// Whether it is a member of a library, and so linked only if it is needed.
    pub(crate) is_library: bool,
    /// Whether it is part of a run-time library, whose functions do what their names say.
    pub(crate) is_runtime: bool,
    /// How many modules come before it among the inputs.
    pub(crate) position: usize,
}

impl Native {
    /// Reads the symbol tables.
    pub fn read(object: &object::File<'_>) -> object::Result<Self> {
        let mut native = Self { is_shared: object.kind() == ObjectKind::Dynamic, ..Self::default() };
        for symbol in object.symbols().chain(object.dynamic_symbols()).filter(|symbol| !symbol.is_local()) {
            let name = symbol.name_bytes()?;
            let unversioned = name.split(|&byte| byte == b'@').next().unwrap_or(name);
            let bare = Self::spelling(object, unversioned);
            let list = match (symbol.is_undefined(), symbol.is_weak()) {
                (false, _) => &mut native.defined,
                (true, false) => &mut native.needed,
                (true, true) => &mut native.optional,
            };
            list.push(bare.into());
            list.extend((name != bare).then(|| name.into()));
            list.extend((unversioned != name && unversioned != bare).then(|| unversioned.into()));
        }
        native.is_runtime =
            native.defined.iter().any(|name| RUNTIME_MARKS.iter().any(|mark| mark.as_bytes() == &**name));
        if !native.is_runtime && native.needed.iter().any(|name| lookups::is_lookup(name)) {
            use SectionKind::{Data, ReadOnlyData, ReadOnlyString};
            let is_data = |section: &object::Section<'_, '_>| {
                matches!(section.kind(), Data | ReadOnlyData | ReadOnlyString)
            };
            for section in object.sections().filter(is_data) {
                native.optional.extend(lookups::strings(section.data()?).map(Box::from));
            }
        }
        Ok(native)
    }

    /// A symbol of `object` as the IR spells it.
    pub(super) fn spelling<'a>(object: &object::File<'_>, symbol: &'a [u8]) -> &'a [u8] {
        let has_underscores = matches!(
            (object.format(), object.architecture()),
            (BinaryFormat::MachO, _) | (BinaryFormat::Coff, Architecture::I386)
        );
        symbol.strip_prefix(b"_").filter(|_| has_underscores).unwrap_or(symbol)
    }

    /// Whether it defines a symbol that only a run-time library has. The rest of its archive is then one too.
    pub fn is_runtime(&self) -> bool {
        self.is_runtime
    }

    /// Every symbol that it may use or replace.
    pub(crate) fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.defined.iter().chain(&self.needed).chain(&self.optional).map(|name| &**name)
    }
}
