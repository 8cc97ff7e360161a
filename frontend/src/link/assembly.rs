//! The symbols in a module's assembly, as far as they can be told without an assembler.

use attrium_ir::{ConstantKind, Module, Value};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// Everything in the module's assembly that might be a symbol.
pub(super) fn words(module: &Module) -> FxHashSet<&[u8]> {
    let bodies: Vec<_> = module.definitions().map(|(_, body)| body).collect();
    let text = |value: &Value| match module.pools.constant_kind(*value)? {
        ConstantKind::InlineAsm(asm) => Some(module.pools.bytes(asm.text)),
        _ => None,
    };
    let mut texts: FxHashSet<&[u8]> =
        bodies.par_iter().flat_map_iter(|body| body.all_operands().iter().filter_map(text)).collect();
    // Inline assembly spells `$` as `$$`.
    let unescaped = |text: &&[u8]| {
        let text = str::from_utf8(text).ok().filter(|text| text.contains("$$"))?.replace("$$", "$");
        Some(module.pools.bytes(module.pools.intern_symbol(text)))
    };
    texts.extend(texts.iter().filter_map(unescaped).collect::<Vec<_>>());
    texts.insert(&module.asm);

    let mut words = FxHashSet::default();
    for text in texts {
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        // `.` and `$` may be part of a name, or may stand before or after one.
        let long = text.split(|byte| !in_name(byte) && !b".$".contains(byte));
        let without_dollars = text.split(|byte| !in_name(byte) && *byte != b'.');
        let short = text.split(|byte| !in_name(byte));
        let in_quotes = text.split(|&byte| byte == b'"');
        for word in long.chain(without_dollars).chain(short).chain(in_quotes) {
            words.insert(word);
            words.extend([b"_", b"$"].iter().filter_map(|&prefix| word.strip_prefix(prefix)));
        }
    }
    words.remove(&b""[..]);
    words
}

/// The labels of the module's assembly that it makes visible.
pub(super) fn definitions(module: &Module) -> impl Iterator<Item = &[u8]> {
    let statements = || module.asm.split(|byte| b"\n;".contains(byte)).map(<[u8]>::trim_ascii);
    let labels: FxHashSet<&[u8]> =
        statements().filter_map(|statement| Some(&statement[..memchr::memchr(b':', statement)?])).collect();
    let listed = statements().filter_map(|statement| {
        [&b".globl"[..], b".global", b".weak"].iter().find_map(|directive| statement.strip_prefix(*directive))
    });
    let names = listed.flat_map(|list| list.split(|&byte| byte == b',')).map(<[u8]>::trim_ascii);
    names.filter(move |name| labels.contains(name))
}
