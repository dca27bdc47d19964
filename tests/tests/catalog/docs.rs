use nimbus_core::catalog::Rule;
use nimbus_tests::fixture::checkout;

pub(crate) const PAGE: &str = include_str!("../../../docs/rules.md");

#[test]
fn the_page_says_what_nb_explain_says() {
    let entry = |rule: &&Rule| {
        let Rule {
            id,
            severity,
            summary,
            explanation,
            ..
        } = rule;
        // The first paragraph says why, as a report does, except where it defines the rule.
        let explanation = match explanation.split_once("\n\n") {
            Some((_, rest)) if !["unreadable-contract", "lossy-contract"].contains(id) => rest,
            _ => explanation,
        };
        format!("\n### {id}\n\n*{severity}*: {summary}\n\n{explanation}\n")
    };
    let entries: String = Rule::all().iter().map(entry).collect();
    let (_, listed) = PAGE.split_once("adds why each one matters.\n").unwrap();
    assert!(listed == entries, "docs/rules.md must end with:\n{entries}");
}

#[test]
fn every_rule_file_is_registered_under_its_own_name() {
    let files = std::fs::read_dir(checkout().join("nimbus-core/src/catalog/rules")).unwrap();
    let mut ids = Vec::new();
    for path in files.map(|file| file.unwrap().path()) {
        if std::fs::read_to_string(&path)
            .unwrap()
            .contains("static RULE")
        {
            ids.push(
                path.file_stem()
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .replace('_', "-"),
            );
        }
    }
    let mut registered: Vec<_> = Rule::all().iter().map(|rule| rule.id).collect();
    ids.sort();
    registered.sort_unstable();
    assert_eq!(registered, ids);
}
