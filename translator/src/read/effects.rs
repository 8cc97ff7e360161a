//! The attributes of the built-in functions that the reader declares.

use attrium_ir::attributes::MemoryEffects;
use attrium_ir::{AttrKind, AttrList, AttrListId, Attribute, Pools};

/// What a built-in function may do.
#[derive(Clone, Copy)]
pub enum Effects {
    /// Its result depends only on its arguments and on which work-item calls it.
    None,
    /// It may access memory.
    Memory,
    /// It may also need the other work-items of a group to call it.
    Collective,
}

impl Effects {
    pub const ALL: [Self; 3] = [Self::None, Self::Memory, Self::Collective];

    pub fn attributes(self, pools: &Pools) -> AttrListId {
        let mut attributes = vec![Attribute::Flag(AttrKind::NoUnwind)];
        match self {
            Self::None => attributes.extend([
                Attribute::Flag(AttrKind::WillReturn),
                Attribute::Int(AttrKind::Memory, MemoryEffects::NONE.to_int()),
            ]),
            Self::Memory => {}
            Self::Collective => attributes.push(Attribute::Flag(AttrKind::Convergent)),
        }
        pools
            .intern_attr_list(AttrList { function: pools.intern_attr_set(attributes), ..AttrList::default() })
    }
}
