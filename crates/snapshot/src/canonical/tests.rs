use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;

fn canonical(json: &str) -> Result<String, Error> {
    Canonicalizer::default()
        .canonical(json)
        .map(|text| String::from_utf8(text.into()).unwrap())
}

#[test]
fn an_integer_keeps_its_digits_where_a_double_would_print_another_number() {
    let kept = "[9007199254740993,-9223372036854775808,\
                999999999999999999999,123456789012345678901234]";
    assert_eq!(canonical(kept).unwrap(), kept);
    assert_eq!(
        canonical("[1000000000000000000000,9007199254740992,9007199254740993.0,-0]").unwrap(),
        "[1e+21,9007199254740992,9007199254740992,0]"
    );
}

#[test]
fn overflow_and_deep_nesting_are_refused() {
    for json in ["1e999", "-1e999", &"9".repeat(400), &"[".repeat(100_000)] {
        assert!(canonical(json).is_err());
    }
}

fn sorted(value: Value) -> Value {
    match value {
        Value::Array(values) => values.into_iter().map(sorted).collect(),
        Value::Object(map) => {
            let mut members: Vec<_> = map
                .into_iter()
                .map(|(key, value)| (key, sorted(value)))
                .collect();
            members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            members.into_iter().collect()
        }
        other => other,
    }
}

fn value() -> impl Strategy<Value = Value> {
    let text = || "(abcdefg)?[a-b\"\\\\\u{0}\n !é\u{ff5e}\u{1f600}]{0,3}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i32>().prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 40, 8, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn agrees_with_sorting_a_parsed_tree(value in value()) {
        prop_assert_eq!(canonical(&format!("{value:#}")).unwrap(), sorted(value).to_string());
    }

    #[test]
    fn accepts_exactly_what_is_json(
        json in r#"(\{"a":|[\[\]{},:"\\ .eu0-1-]|null|"é"|\x00){0,8}"#
    ) {
        let is_json = serde_json::from_str::<Value>(&json).is_ok();
        prop_assert_eq!(canonical(&json).is_ok(), is_json, "{}", json);
    }
}
