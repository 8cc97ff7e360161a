//! Finds the declaration that a wrong one was probably meant to be.

use attrium_ir::{FunctionType, Pools, TypeId};

use super::{Intrinsic, mangle};

impl Intrinsic {
    /// The name and the type that a declaration called `name` with the wrong type `found` should have had,
    /// if there is just one answer.
    ///
    /// The overloaded types are those that the name spells, or else those that `found` chooses. Where
    /// both give a valid declaration and they differ, the one that needs fewer changes is taken.
    pub fn correct_declaration(
        self,
        pools: &Pools,
        name: &[u8],
        found: &FunctionType,
    ) -> Option<(Vec<u8>, FunctionType)> {
        let signature = self.nearest_signature(pools, found);
        let candidates =
            [self.spelled_types(pools, name), Some(signature.chosen_types(pools, found).to_vec())];
        let instantiate = |types: Vec<TypeId>| Some((signature.instantiate(pools, &types)?, types));
        let valid = candidates.into_iter().flatten().filter_map(instantiate);
        let (ty, overloads) = valid.min_by_key(|(ty, _)| changes(ty, found))?;
        let name = if self.is_llvm() { self.mangle(pools, &overloads)? } else { name.to_vec() };
        Some((name, ty))
    }

    fn spelled_types(self, pools: &Pools, name: &[u8]) -> Option<Vec<TypeId>> {
        let suffixes = str::from_utf8(name).ok()?.strip_prefix("llvm.")?.strip_prefix(self.name())?;
        suffixes.split('.').skip(1).map(|suffix| mangle::parse_suffix(pools, suffix)).collect()
    }
}

fn changes(correct: &FunctionType, found: &FunctionType) -> usize {
    let params = correct.params.iter().zip(&found.params);
    params.chain([(&correct.ret, &found.ret)]).filter(|(correct, found)| correct != found).count()
}
