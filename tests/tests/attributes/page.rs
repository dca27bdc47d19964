//! The errors that docs/attributes.md shows are the compiler's.

#[test]
fn the_page_quotes_the_snapshots() {
    let page = include_str!("../../../docs/attributes.md");
    let snapshots = [
        include_str!("../../../ui-tests/tests/fail/two_consumers.stderr"),
        include_str!("../../../ui-tests/tests/fail/no_consumer.stderr"),
    ];
    let quotes: Vec<_> = page
        .split("```text")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().trim())
        .collect();
    assert_eq!(quotes.len(), snapshots.len());
    for (quote, snapshot) in quotes.iter().zip(snapshots) {
        assert!(
            snapshot.starts_with(quote),
            "{quote}\n\nis not the start of\n\n{snapshot}"
        );
    }
}
