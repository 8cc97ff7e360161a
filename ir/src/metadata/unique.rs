//! Finds the nodes that LLVM would merge because they are equal and not `distinct`.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{MdChunk, MdId, MdRef, Metadata};
use crate::EntityRef;

impl Metadata {
    /// For each node, by index, the one that stands for all that equal it. As in LLVM, equal nodes are
    /// merged from the leaves up, so two cycles of the same shape stay apart.
    pub fn representatives(&self) -> Vec<MdId> {
        let mut representatives: Vec<MdId> = self.ids().collect();
        let mut visited: Vec<bool> = self.ids().map(|id| self.node(id).is_distinct()).collect();
        let mut keys = MdChunk::default();
        let mut table: HashTable<(u32, MdId)> = HashTable::with_capacity(self.node_count());
        let mut stack = Vec::new();
        for root in self.ids() {
            if !std::mem::replace(&mut visited[root.index()], true) {
                stack.push((root, self.node(root).references()));
            }
            while let Some((id, unvisited)) = stack.last_mut() {
                if let Some(reference) = unvisited.split_off_first() {
                    if let Some(child) = reference.as_node()
                        && !std::mem::replace(&mut visited[child.index()], true)
                    {
                        stack.push((child, self.node(child).references()));
                    }
                    continue;
                }
                let id = *id;
                stack.pop();
                let merged = |r: MdRef| r.as_node().map_or(r, |node| representatives[node.index()].into());
                let key = keys.push_copy(self.node(id), merged);
                let hash_of = |key: usize| FxBuildHasher.hash_one(keys.node(key));
                let hash = hash_of(key);
                match table.find(hash, |entry| keys.node(entry.0 as usize) == keys.node(key)) {
                    Some(&(_, earlier)) => {
                        representatives[id.index()] = earlier;
                        keys.pop();
                    }
                    None => {
                        table.insert_unique(hash, (key as u32, id), |entry| hash_of(entry.0 as usize));
                    }
                }
            }
        }
        representatives
    }
}

#[cfg(test)]
mod tests {
    use crate::Module;

    #[test]
    fn equal_nodes_merge_from_the_leaves_up_unless_distinct() {
        let mut metadata = Module::default().metadata;
        let leaves = [metadata.add_tuple(&[]), metadata.add_tuple(&[])];
        let distinct = metadata.add_with(|chunk| chunk.push_tuple(&[], true));
        let parents = [leaves[0], leaves[1], distinct].map(|leaf| metadata.add_tuple(&[leaf.into()]));
        let expected = [leaves[0], leaves[0], distinct, parents[0], parents[0], parents[2]];
        assert_eq!(metadata.representatives(), expected);
    }
}
