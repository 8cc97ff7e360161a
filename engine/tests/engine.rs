//! The lattices against their laws, and the solver against a naive serial one on random graphs.

use attrium_engine::lattice::{BitSet, BoundedSet, Flat, broken_law};
use attrium_engine::{Inductive, Lattice, Optimistic, Order, Solver, Table};
use parking_lot::Mutex;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn for_all<S: Strategy>(strategy: S, test: impl Fn(S::Value)) {
    let config = Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let check = |value| {
        test(value);
        Ok(())
    };
    TestRunner::new(config).run(&strategy, check).unwrap();
}

fn obeys_the_laws<L: Lattice + std::fmt::Debug>(values: impl Strategy<Value = L>) {
    for_all(vec(values, 3), |v| assert_eq!(broken_law(&v[0], &v[1], &v[2]), None));
}

fn sets<const N: usize>() -> impl Strategy<Value = BoundedSet<u8, N>> {
    vec(0..5u8, 0..N + 2).prop_map(BoundedSet::from_iter)
}

#[test]
fn every_lattice_obeys_the_laws() {
    obeys_the_laws(any::<bool>());
    obeys_the_laws::<Flat<u8>>(sets());
    obeys_the_laws(sets::<3>());
    obeys_the_laws((any::<bool>(), sets::<2>()));
    obeys_the_laws(proptest::option::of(sets::<2>()));
    obeys_the_laws(vec(sets::<1>(), 0..3));
    obeys_the_laws(vec(0..200usize, 0..4).prop_map(BitSet::from_iter));
}

#[test]
fn a_join_that_forgets_is_caught() {
    #[derive(Clone, PartialEq)]
    struct Last(u8);
    impl Lattice for Last {
        fn bottom() -> Self {
            Self(0)
        }
        fn join(&mut self, other: &Self) -> bool {
            attrium_engine::lattice::replace(self, other.clone())
        }
    }
    assert_eq!(broken_law(&Last(1), &Last(2), &Last(3)), Some("commutativity"));
}

/// Each node's successors.
fn graphs() -> impl Strategy<Value = Vec<Vec<usize>>> {
    (1..80usize).prop_flat_map(|count| vec(vec(0..count, 0..3), count))
}

fn order_of(graph: &[Vec<usize>]) -> Order {
    let edges = graph.iter().zip(0..).flat_map(|(next, from)| next.iter().map(move |&to| (from, to as u32)));
    Order::new(graph.len(), edges)
}

fn naive<L: Lattice>(count: usize, update: impl Fn(usize, &[L]) -> L) -> Vec<L> {
    let mut values = vec![L::bottom(); count];
    loop {
        let next: Vec<L> = (0..count).map(|node| update(node, &values)).collect();
        if next == values {
            return values;
        }
        values = next;
    }
}

fn descendants(graph: &[Vec<usize>]) -> Vec<BitSet> {
    naive(graph.len(), |node, values: &[BitSet]| {
        let mut found: BitSet = graph[node].iter().copied().collect();
        graph[node].iter().for_each(|&next| _ = found.join(&values[next]));
        found
    })
}

/// Runs `solve` with checking on, at several thread counts.
fn on_every_pool(solve: impl Fn(&[Vec<usize>], &Order, &Solver) + Sync) {
    for threads in [1, 2, 8] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for_all(graphs(), |graph| {
            let solver = Solver::new(true);
            pool.install(|| solve(&graph, &order_of(&graph), &solver));
            assert!(solver.strata().iter().all(|stratum| stratum.unstable.is_none()));
        });
    }
}

#[test]
fn pulling_from_successors_finds_the_least_fixpoint() {
    on_every_pool(|graph, order, solver| {
        let table = Table::<BitSet, Optimistic>::new(graph.len());
        solver.solve("pull", order.top_down(), |node, cx| {
            let mut found: BitSet = graph[node].iter().copied().collect();
            graph[node].iter().for_each(|&next| _ = cx.read(&table, next, |set| found.join(set)));
            cx.set(&table, node, found);
        });
        assert_eq!(table.finish(), descendants(graph));
    });
}

#[test]
fn pushing_into_successors_finds_the_least_fixpoint() {
    on_every_pool(|graph, order, solver| {
        let own = |node: usize| BoundedSet::<usize, 3>::from_iter([node % 5]);
        let table: Table<_, Optimistic> = (0..graph.len()).map(own).collect();
        solver.solve("push", order.top_down(), |node, cx| {
            let value = cx.get(&table, node);
            graph[node].iter().for_each(|&next| cx.join(&table, next, &value));
        });
        let expected = naive(graph.len(), |node, values| {
            let mut value = own(node);
            let callers = (0..graph.len()).filter(|&from| graph[from].contains(&node));
            callers.for_each(|from| _ = value.join(&values[from]));
            value
        });
        assert_eq!(table.finish(), expected);
    });
}

#[test]
fn a_node_that_redoes_only_changed_topics_misses_nothing() {
    on_every_pool(|graph, order, solver| {
        let table = Table::<BitSet, Optimistic>::new(graph.len());
        let started: Vec<Mutex<bool>> = graph.iter().map(|_| Mutex::new(false)).collect();
        solver.solve("topics", order.bottom_up(), |node, cx| {
            let mut started = started[node].try_lock().expect("one update of a node at a time");
            let fresh = !std::mem::replace(&mut *started, true) || cx.is_checking();
            for topic in if fresh { (0..graph[node].len() as u32).collect() } else { cx.changed_topics() } {
                let next = graph[node][topic as usize];
                let mut found = cx.watch(&table, next, topic);
                found.join(&BitSet::from_iter([next]));
                cx.join(&table, node, &found);
            }
        });
        assert_eq!(table.finish(), descendants(graph));
    });
}

#[test]
fn induction_proves_nothing_around_a_cycle() {
    on_every_pool(|graph, order, solver| {
        let ends = Table::<bool, Inductive>::new(graph.len());
        solver.solve("ends", order.bottom_up(), |node, cx| {
            let proved = graph[node].iter().all(|&next| cx.get(&ends, next));
            cx.set(&ends, node, proved);
        });
        let below = descendants(graph);
        for (node, ends) in ends.finish().into_iter().enumerate() {
            assert_eq!(order.is_cyclic(node), below[node].members().any(|other| other == node));
            assert_eq!(ends, !below[node].members().any(|other| order.is_cyclic(other)));
        }
    });
}

#[test]
fn the_check_finds_a_rule_that_reads_behind_the_solvers_back() {
    let (solver, table, visits) = (Solver::new(true), Table::<bool, Optimistic>::new(1), Mutex::new(0));
    solver.solve("hidden", Order::new(1, []).bottom_up(), |node, cx| {
        *visits.lock() += 1;
        cx.join(&table, node, &(*visits.lock() > 1));
    });
    assert_eq!(solver.strata()[0].unstable, Some(0));
}

#[test]
fn a_long_chain_takes_linear_work_against_the_order() {
    let count = 100_000;
    let order = Order::new(count, (1..count as u32).map(|node| (node, node - 1)));
    let (solver, table) = (Solver::default(), Table::<bool, Optimistic>::new(count));
    solver.solve("chain", order.top_down(), |node, cx| {
        let value = node == 0 || cx.get(&table, node - 1);
        cx.set(&table, node, value);
    });
    assert!(table.finish().iter().all(|&value| value));
    assert!(solver.strata()[0].updates <= 2 * count as u64);
}

#[test]
#[should_panic(expected = "broken rule")]
fn a_panic_does_not_leave_the_other_workers_waiting() {
    Solver::default().solve::<Optimistic>("panic", Order::new(64, []).bottom_up(), |node, _| {
        assert_ne!(node, 40, "broken rule");
    });
}
