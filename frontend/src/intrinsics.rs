//! LLVM's intrinsics, and Intel's for 2D blocks: their names, signatures and attributes.
//!
//! [`Intrinsic::find`] looks a name up, and [`Intrinsic::matches`] checks a function type against it.
//! A failure is a structured [`Mismatch`], which only [`Mismatch::describe`] turns into words.

mod correct;
mod mangle;
mod matcher;
mod retired;
mod signature;
mod table;

use attrium_ir::{AttrKind, AttrList, AttrListId, Attribute, FunctionType, Pools, Release, TypeId};

pub use mangle::type_suffix;
pub use matcher::{Mismatch, Overloads};
pub use signature::{Constraint, Position, Signature, TypeClass};

/// One entry of the table. It is cheap to copy, and decodes its parts when asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    row: table::Row,
}

impl Intrinsic {
    /// LLVM 22's intrinsic that a function called `name` stands for. An overloaded one may have any suffix.
    pub fn find(name: impl AsRef<[u8]>) -> Option<Self> {
        Self::in_table(Release::Llvm22, name.as_ref())
    }

    fn in_table(release: Release, name: &[u8]) -> Option<Self> {
        let name = name.strip_prefix(b"llvm.")?;
        let found = Self { row: table::longest_prefix(release, name)? };
        (found.name().len() == name.len() || found.is_overloaded() || !found.is_llvm()).then_some(found)
    }

    /// The intrinsic that a declaration stands for in `release`. LLVM 23 also takes LLVM 22's form of one.
    ///
    /// It is `None` for an earlier form that is left for LLVM to upgrade.
    pub fn declared(release: Release, pools: &Pools, name: &[u8], ty: &FunctionType) -> Option<Self> {
        let old = Self::find(name);
        let new = (release == Release::Llvm23).then(|| Self::in_table(release, name)).flatten();
        let rank = |each: Self| (each.name().len(), each.matches(pools, ty).is_ok());
        let found = match old.zip(new) {
            Some((old, new)) if rank(old) > rank(new) => old,
            _ => new.or(old)?,
        };
        (!retired::is_retired(pools, found.name(), ty) || found.matches(pools, ty).is_ok()).then_some(found)
    }

    /// Whether only LLVM 23 has an intrinsic called `name`.
    pub fn is_new(name: &[u8]) -> bool {
        let len = |found: Self| found.name().len();
        Self::in_table(Release::Llvm23, name).map(len) > Self::find(name).map(len)
    }

    /// Every intrinsic of LLVM 22, sorted by name.
    pub fn all() -> impl Iterator<Item = Self> {
        table::rows(Release::Llvm22).map(|row| Self { row })
    }

    /// Its name, without `llvm.` and without the suffixes of overloaded types.
    pub fn name(self) -> &'static str {
        self.row.name
    }

    /// Whether LLVM itself knows it. LLVM leaves the names and attributes of the others alone.
    pub fn is_llvm(self) -> bool {
        !self.name().starts_with("genx.")
    }

    /// Whether a declaration chooses some of its types.
    pub fn is_overloaded(self) -> bool {
        signature::is_overloaded(self.row.signatures())
    }

    /// Its signatures: one for LLVM's own, and for Intel's today's followed by the earlier ones.
    pub fn signatures(self, pools: &Pools) -> impl Iterator<Item = Signature> {
        self.row.signatures().split(" | ").map(|text| Signature::parse(pools, text))
    }

    /// The overloaded types that `found` chooses, or the first thing that is wrong with it.
    pub fn matches(self, pools: &Pools, found: &FunctionType) -> Result<Overloads, Mismatch> {
        self.nearest_signature(pools, found).matches(pools, found)
    }

    fn nearest_signature(self, pools: &Pools, found: &FunctionType) -> Signature {
        let nearest = self.signatures(pools).min_by_key(|signature| signature.distance(pools, found));
        nearest.expect("splitting gives at least one signature")
    }

    /// The attributes that a declaration of type `ty` has by definition. `ty` must match.
    pub fn attributes(self, pools: &Pools, ty: &FunctionType) -> AttrListId {
        let mut list = AttrList::default();
        let mut groups = self.row.attributes().split('@');
        let set = |words: &str, ty: TypeId| {
            pools.intern_attr_set(words.split_whitespace().map(|word| attribute(pools, word, ty)).collect())
        };
        list.function = set(groups.next().unwrap_or_default(), TypeId::VOID);
        for (position, words) in groups.filter_map(|group| group.split_once(' ')) {
            match table::number::<usize>(position).checked_sub(1) {
                None => list.ret = set(words, ty.ret),
                Some(index) => {
                    if let Some(&param) = ty.params.get(index) {
                        list.set_param(index, set(words, param));
                    }
                }
            }
        }
        pools.intern_attr_list(list)
    }
}

/// Decodes one attribute of the table, for a value of type `ty`.
fn attribute(pools: &Pools, word: &str, ty: TypeId) -> Attribute {
    let kind = |name| AttrKind::from_keyword(name).expect("the table names only known attributes");
    match word.split_once('=') {
        None => Attribute::Flag(kind(word)),
        Some((name, payload)) => match payload.split_once(',') {
            None => Attribute::Int(kind(name), table::number(payload)),
            Some((lower, upper)) => {
                let bound = |text| pools.int(pools.scalar_type(ty), table::number(text));
                Attribute::Range(bound(lower), bound(upper))
            }
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_holds_all_of_llvm_and_each_entry_is_found_by_name() {
        assert_eq!(Intrinsic::all().filter(|intrinsic| intrinsic.is_llvm()).count(), 16_123);
        let pools = Pools::default();
        for intrinsic in Intrinsic::all() {
            assert_eq!(Intrinsic::find(format!("llvm.{}", intrinsic.name())), Some(intrinsic));
            assert!(intrinsic.signatures(&pools).all(|signature| !signature.results().is_empty()));
        }
    }

    #[test]
    fn each_change_in_llvm_23_is_found_by_name() {
        let pools = Pools::default();
        for intrinsic in table::rows(Release::Llvm23).map(|row| Intrinsic { row }) {
            let name = format!("llvm.{}", intrinsic.name());
            assert_eq!(Intrinsic::in_table(Release::Llvm23, name.as_bytes()), Some(intrinsic));
            assert!(intrinsic.signatures(&pools).all(|signature| !signature.results().is_empty()));
        }
        assert!(Intrinsic::is_new(b"llvm.pdep.i32") && Intrinsic::is_new(b"llvm.returnaddress.p0"));
        assert!(!Intrinsic::is_new(b"llvm.returnaddress") && !Intrinsic::is_new(b"llvm.memcpy.p0.p0.i64"));
    }

    #[test]
    fn only_an_overloaded_name_takes_a_suffix() {
        let find = |name: &str| Intrinsic::find(name).map(Intrinsic::name);
        assert_eq!(find("llvm.memcpy.p0.p0.i64"), Some("memcpy"));
        assert_eq!(find("llvm.memcpy.inline.p0.p0.i64"), Some("memcpy.inline"));
        assert_eq!(find("llvm.exp.f32"), Some("exp"));
        assert_eq!(find("llvm.genx.GenISA.LSC2DBlockRead.v2i32"), Some("genx.GenISA.LSC2DBlockRead"));
        for unknown in ["llvm.trap.i32", "llvm.memcpy.element.x", "llvm.", "llvm.zzz", "llvm.$0", "trap"] {
            assert_eq!(find(unknown), None, "{unknown}");
        }
        assert_eq!(find("llvm.abs $0"), None);
    }
}
