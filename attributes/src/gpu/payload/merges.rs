//! Finds the merges, such as phis, that can only ever have one value.
//!
//! One whose inputs are itself and one other is dissolved until none is left, after Aycock and Horspool. So is a
//! cycle of merges with one input from outside, after Braun and others.

use std::hash::Hash;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

/// The end of the chain that starts at `key`. Shortens the chain.
pub fn resolve<K: Copy + Eq + Hash>(same: &mut FxHashMap<K, K>, mut key: K) -> K {
    let end = std::iter::successors(Some(key), |key| same.get(key).copied()).last().unwrap_or(key);
    while key != end {
        key = same.insert(key, end).unwrap_or(end);
    }
    end
}

/// Records in `same` what each needless merge is. An input that is `nothing` does not count.
pub fn dissolve<K: Copy + Eq + Hash>(merges: &[(K, Vec<K>)], nothing: Option<K>, same: &mut FxHashMap<K, K>) {
    let try_group = |same: &mut FxHashMap<K, K>, group: &[&(K, Vec<K>)], is_member: &dyn Fn(&K) -> bool| {
        let inputs = group.iter().flat_map(|merge| &merge.1).map(|&input| resolve(same, input));
        let mut others = inputs.filter(|input| !is_member(input) && Some(*input) != nothing);
        let only = others.next().or(nothing).filter(|&first| others.all(|other| other == first));
        same.extend(group.iter().filter_map(|merge| Some((merge.0, only?))));
        only.is_some()
    };
    let mut left: Vec<_> = merges.iter().collect();
    loop {
        let before = left.len();
        left.retain(|&merge| !try_group(same, &[merge], &|input| *input == merge.0));
        if left.len() < before {
            continue;
        }
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: FxHashMap<_, _> = left.iter().map(|merge| (merge.0, graph.add_node(()))).collect();
        for (merge, inputs) in &left {
            graph.extend_with_edges(
                inputs.iter().filter_map(|&input| Some((nodes[merge], *nodes.get(&resolve(same, input))?))),
            );
        }
        for cycle in kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
            let group: Vec<_> = cycle.iter().map(|node| left[node.index()]).collect();
            let members: FxHashSet<_> = group.iter().map(|merge| merge.0).collect();
            try_group(same, &group, &|input| members.contains(input));
        }
        left.retain(|merge| !same.contains_key(&merge.0));
        if left.len() == before {
            return;
        }
    }
}
