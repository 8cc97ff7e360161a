use super::*;

#[test]
fn the_builtin_table_parses_and_names_each_function_once() {
    let models = Models::builtin();
    assert!(models.by_name.len() > 400);
    assert!(models.by_name.values().all(|entries| entries.len() == 1));
    assert!(models.models.iter().all(|model| model.standard));
}
