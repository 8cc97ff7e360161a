//! Why a value may carry an annotation: a shortest way from a source, found by a breadth-first search.

use std::collections::VecDeque;

use attrium_ir::{GlobalId, InstId};

use super::graph::{Graph, Site};
use super::{Annotation, Carrier};

/// One step of an annotation on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// This instruction of this function applies it or passes it on.
    Instruction(GlobalId, InstId),
    /// This global is annotated, or its definition passes the annotation on.
    Global(GlobalId),
    /// It passes through unknown code, or through memory that such code can reach.
    Outside,
}

impl From<Site> for Step {
    fn from((global, inst): Site) -> Self {
        inst.map_or(Self::Global(global), |inst| Self::Instruction(global, inst))
    }
}

/// How the search came to a node: by the index of a source, or of an edge.
#[derive(Clone, Copy)]
enum Arrival {
    Source(u32),
    Edge(u32),
}

/// The ways in which the annotations with one text spread.
pub struct Trace<'a> {
    graph: Option<&'a Graph>,
    arrivals: Vec<Option<Arrival>>,
}

impl<'a> Trace<'a> {
    pub(super) fn new(graph: Option<&'a Graph>, text: &str) -> Self {
        let Some(graph) = graph else { return Self { graph, arrivals: Vec::new() } };
        let (mut arrivals, outgoing) =
            (vec![None; graph.node_count as usize], graph.edges_by(|edge| Some(edge.from)));
        let sources = graph
            .sources
            .iter()
            .zip(0..)
            .filter(|(source, _)| graph.annotations[source.annotation].text == text);
        let mut queue: VecDeque<_> =
            sources.map(|(source, index)| (source.node, Arrival::Source(index))).collect();
        // A way through unknown code is a guess, so it is taken only to what no other way reaches.
        let mut guesses = VecDeque::new();
        while let Some((node, arrival)) = queue.pop_front().or_else(|| guesses.pop_front()) {
            if arrivals[node.index()].is_some() {
                continue;
            }
            arrivals[node.index()] = Some(arrival);
            for &edge in outgoing.get(node.index()) {
                let to = graph.edges[edge as usize].to;
                let queue = if to.is_out_of_sight() { &mut guesses } else { &mut queue };
                queue.push_back((to, Arrival::Edge(edge)));
            }
        }
        Self { graph: Some(graph), arrivals }
    }

    /// One annotation that reaches `carrier`, and its steps from where it is applied. `None` if none can.
    pub fn to(&self, carrier: Carrier) -> Option<(&'a Annotation, Vec<Step>)> {
        let graph = self.graph?;
        let (mut node, mut steps) = (graph.carrier(carrier)?, Vec::new());
        let source = loop {
            steps.extend(node.is_out_of_sight().then_some(Step::Outside));
            match self.arrivals[node.index()]? {
                Arrival::Source(index) => break graph.sources[index as usize],
                Arrival::Edge(index) => {
                    steps.extend(graph.edges[index as usize].site.map(Step::from));
                    node = graph.edges[index as usize].from;
                }
            }
        };
        steps.push(source.site.into());
        steps.dedup();
        steps.reverse();
        Some((&graph.annotations[source.annotation], steps))
    }
}
