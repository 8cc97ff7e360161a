//! `!nvvm.annotations`, which once marked CUDA's kernels and held their launch bounds.

use attrium_ir::{AttrKind, AttrSetId, Attribute, CallingConv, Function, MdRef, Metadata, Module, Pools};
use rustc_hash::FxHashSet;

const PTX_KERNEL: CallingConv = CallingConv(71);

pub(super) fn upgrade_annotations(module: &mut Module) {
    let Module { pools, metadata, globals, .. } = module;
    let is_annotations = |name| pools.bytes(name) == b"nvvm.annotations";
    let Some(list) = metadata.named.iter().position(|named| is_annotations(named.name)) else { return };
    let mut seen = FxHashSet::default();
    for node in std::mem::take(&mut metadata.named[list].nodes) {
        let Some((&subject, pairs)) = metadata.tuple(node).and_then(<[MdRef]>::split_first) else { continue };
        let Some(id) = subject.as_constant().and_then(|value| value.as_global()) else { continue };
        if !seen.insert((subject, pairs.to_vec())) {
            continue;
        }
        let mut rest = vec![subject];
        for pair in pairs.chunks_exact(2) {
            let function = globals[id].function_mut();
            if function.and_then(|function| apply(pools, metadata, function, pair[0], pair[1])).is_none() {
                rest.extend_from_slice(pair);
            }
        }
        if rest.len() > 1 {
            let node = if rest.len() > pairs.len() { node } else { metadata.add_tuple(&rest) };
            metadata.named[list].nodes.push(node);
        }
    }
}

/// Moves one annotation onto its function; `None` if it stays an annotation.
fn apply(
    pools: &Pools,
    metadata: &Metadata,
    function: &mut Function,
    key: MdRef,
    value: MdRef,
) -> Option<()> {
    let number = |reference: MdRef| pools.as_unsigned(reference.as_constant()?);
    let string =
        |key: &str, value: &str| Attribute::String(pools.intern_symbol(key), pools.intern_symbol(value));
    let with =
        |set: AttrSetId, added| pools.intern_attr_set([pools.attr_set(set).as_slice(), &[added]].concat());
    let param_count = u64::from(u16::MAX);
    let mut list = pools.attr_list(function.attributes).clone();
    match str::from_utf8(pools.bytes(key.as_string()?)).ok()? {
        "kernel" if number(value)? != 0 => function.calling_conv = PTX_KERNEL,
        "kernel" => {}
        "maxclusterrank" | "cluster_max_blocks" => {
            list.function = with(list.function, string("nvvm.maxclusterrank", &number(value)?.to_string()));
        }
        key @ ("minctasm" | "maxnreg") => {
            list.function = with(list.function, string(&format!("nvvm.{key}"), &number(value)?.to_string()));
        }
        "align" => {
            let packed = number(value).filter(|packed| (packed & 0xffff).is_power_of_two())?;
            let align = Attribute::Int(AttrKind::StackAlignment, packed & 0xffff);
            match usize::from((packed >> 16) as u16).checked_sub(1) {
                None => list.ret = with(list.ret, align),
                Some(position) => list.set_param(position, with(list.param(position), align)),
            }
        }
        "grid_constant" => {
            for &position in metadata.tuple(value.as_node()?)? {
                let position = number(position).filter(|n| (1..=param_count).contains(n))? as usize - 1;
                list.set_param(position, with(list.param(position), string("nvvm.grid_constant", "")));
            }
        }
        key => {
            let axis = "xyz".find(key.chars().next_back()?)?;
            let name = match &key[..key.len() - 1] {
                "maxntid" => "nvvm.maxntid",
                "reqntid" => "nvvm.reqntid",
                "cluster_dim_" => "nvvm.cluster_dim",
                _ => return None,
            };
            let old = pools.attr_set(list.function).string(pools.intern_symbol(name)).unwrap_or_default();
            let old = String::from_utf8_lossy(pools.bytes(old));
            let size = number(value)?.to_string();
            let mut sizes: Vec<&str> = old.split_terminator(',').collect();
            sizes.resize(sizes.len().max(axis + 1), "1");
            sizes[axis] = &size;
            list.function = with(list.function, string(name, &sizes.join(",")));
        }
    }
    function.attributes = pools.intern_attr_list(list);
    Some(())
}
