//! Interns attributes, and looks them up.

use crate::attributes::{AttrList, AttrSet, Attribute};
use crate::{AttrKind, AttrListId, AttrSetId, Pools};

/// Orders the attributes that have no kind, which come after the others.
fn sort_key<'a>(attribute: &Attribute, pools: &'a Pools) -> Option<(bool, &'a [u8])> {
    match *attribute {
        Attribute::Unknown(text) | Attribute::UnknownTyped(text, _) => Some((false, pools.bytes(text))),
        Attribute::String(key, _) => Some((true, pools.bytes(key))),
        _ => None,
    }
}

impl Pools {
    pub(super) fn seed_attributes(&self) {
        assert_eq!(self.intern_attr_set(Vec::new()), AttrSetId::EMPTY);
        assert_eq!(self.intern_attr_list(AttrList::default()), AttrListId::EMPTY);
    }

    /// The set of these attributes, given in any order. Of two with one name, the later wins.
    pub fn intern_attr_set(&self, mut attributes: Vec<Attribute>) -> AttrSetId {
        let order = |a: &Attribute, b: &Attribute| match (a.kind(), b.kind()) {
            (None, None) => sort_key(a, self).cmp(&sort_key(b, self)),
            (a, b) => a.map_or(u8::MAX, |kind| kind as u8).cmp(&b.map_or(u8::MAX, |kind| kind as u8)),
        };
        attributes.sort_by(order);
        attributes.dedup_by(|later, kept| {
            let is_same = order(later, kept).is_eq();
            if is_same {
                std::mem::swap(later, kept);
            }
            is_same
        });
        let make = || AttrSet {
            kinds: attributes.iter().filter_map(Attribute::kind).fold(0, |mask, kind| mask | 1 << kind as u8),
            attributes: attributes.as_slice().into(),
        };
        AttrSetId(self.attr_sets.intern(&attributes, |set| *set.attributes == *attributes, make))
    }

    /// The id of a list.
    pub fn intern_attr_list(&self, mut list: AttrList) -> AttrListId {
        while list.params.last() == Some(&AttrSetId::EMPTY) {
            list.params.pop();
        }
        AttrListId(self.attr_lists.intern(&list, |stored| *stored == list, || list.clone()))
    }

    /// What `id` stands for.
    #[inline]
    pub fn attr_set(&self, id: AttrSetId) -> &AttrSet {
        self.attr_sets.get(id.0)
    }

    /// What `id` stands for.
    #[inline]
    pub fn attr_list(&self, id: AttrListId) -> &AttrList {
        self.attr_lists.get(id.0)
    }

    /// The attributes that a list gives the function or the call itself.
    #[inline]
    pub fn function_attrs(&self, list: AttrListId) -> &AttrSet {
        self.attr_set(self.attr_list(list).function)
    }

    /// The attributes that a list gives the result.
    #[inline]
    pub fn result_attrs(&self, list: AttrListId) -> &AttrSet {
        self.attr_set(self.attr_list(list).ret)
    }

    /// The attributes that a list gives one parameter.
    #[inline]
    pub fn param_attrs(&self, list: AttrListId, position: usize) -> &AttrSet {
        self.attr_set(self.attr_list(list).param(position))
    }

    /// The list whose [`Self::function_attrs`] lack the `removed` kinds, and have the `added` attributes.
    pub fn change_function_attrs(
        &self,
        list: AttrListId,
        removed: &[AttrKind],
        added: &[Attribute],
    ) -> AttrListId {
        let is_kept = |attribute: &&Attribute| attribute.kind().is_none_or(|kind| !removed.contains(&kind));
        let kept = self.function_attrs(list).as_slice().iter().filter(is_kept);
        let function = self.intern_attr_set(kept.chain(added).cloned().collect());
        self.intern_attr_list(AttrList { function, ..self.attr_list(list).clone() })
    }

    /// One more than the largest set id so far, for sizing side tables.
    pub fn attr_set_count(&self) -> usize {
        self.attr_sets.len()
    }

    /// One more than the largest list id so far, for sizing side tables.
    pub fn attr_list_count(&self) -> usize {
        self.attr_lists.len()
    }
}
