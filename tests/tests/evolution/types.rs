//! A value whose type changes.

retyped! { integer_widened
    old (u32) new (u64)
    finds ["type-widened v"]
    same [u32::MAX => u32::MAX.into()] only_new [u64::MAX]
}

retyped! { integer_narrowed
    old (i64) new (i32)
    finds ["type-narrowed v"]
    same [i32::MIN.into() => i32::MIN] only_old [i64::MIN]
}

retyped! { sign_changed
    old (i32) new (u32)
    finds ["type-changed v"]
    only_old [-1] only_new [u32::MAX]
}

retyped! { integer_to_a_float_that_holds_it
    old (u32) new (f64)
    finds ["type-widened v"]
    same [u32::MAX => u32::MAX.into()] only_new [0.5]
}

retyped! { integer_to_a_float_that_rounds_it
    old (u64) new (f64)
    finds ["type-changed v"]
    only_old [u64::MAX - 1] only_new [0.5]
}

retyped! { float_narrowed
    old (f64) new (f32)
    finds ["type-narrowed v"]
    same [0.1 => 0.1] only_old [0.123_456_789_012]
}

retyped! { number_to_bool
    old (u8) new (bool)
    finds ["type-changed v"]
    only_old [7] only_new [true]
}

retyped! { number_to_string
    old (u32) new (String)
    finds ["type-changed v"]
    same [7 => "7".into()] only_new ["A-1".into()]
}

retyped! { string_to_a_format
    old (String) new (nimbus_core::wire::TimeSpan)
    finds ["type-narrowed v"]
    same ["00:01:30".into() => "00:01:30".parse().unwrap()] only_old ["soon".into()]
}

retyped! { string_to_uuid
    old (String) new (uuid::Uuid)
    finds ["type-narrowed v"]
    same [uuid::Uuid::max().to_string() => uuid::Uuid::max()] only_old ["A-1".into()]
}

retyped! { integer_to_decimal
    old (i64) new (rust_decimal::Decimal)
    finds ["type-widened v"]
    same [i64::MIN => i64::MIN.into()] only_new ["19.90".parse().unwrap()]
}

retyped! { decimal_to_float
    old (rust_decimal::Decimal) new (f64)
    finds ["type-changed v"]
    only_old ["0.1234567890123456789012345".parse().unwrap()] only_new [1e300]
}

retyped! { char_to_string
    old (char) new (String)
    finds ["type-widened v"]
    same ['é' => "é".into()] only_new ["ab".into()]
}

retyped! { zero_is_no_longer_allowed
    old (u32) new (std::num::NonZeroU32)
    finds ["type-narrowed v"]
    same [1 => std::num::NonZeroU32::MIN] only_old [0]
}

retyped! { anything_is_now_allowed
    old (u32) new (serde_json::Value)
    finds ["type-widened v"]
    same [1 => 1.into()] only_new [serde_json::json!({ "a": 1 })]
}

retyped! { one_to_many
    old (u32) new (Vec<u32>)
    finds ["type-changed v"]
    same [1 => vec![1]]
}

retyped! { items_widened
    old (Vec<Vec<u8>>) new (Vec<Vec<u16>>)
    finds ["type-widened v[][]"]
    same [vec![vec![1]] => vec![vec![1]]] only_new [vec![vec![256]]]
}

retyped! { items_made_optional
    old (Vec<u8>) new (Vec<Option<u8>>)
    finds ["field-made-optional v[]"]
    same [vec![1] => vec![Some(1)]] only_new [vec![None]]
}

retyped! { list_to_set
    old (Vec<u8>) new (BTreeSet<u8>)
    finds ["type-narrowed v"]
    same [vec![1, 2] => [1, 2].into()] only_old [vec![1, 1]]
}

retyped! { another_kind_of_list
    old (Vec<Box<u8>>) new (std::collections::VecDeque<u8>)
    finds []
    same [vec![Box::new(2), Box::new(1)] => [2, 1].into()]
}

retyped! { array_resized
    old ([u8; 2]) new ([u8; 3])
    finds ["type-changed v"]
    same [[1, 2] => [1, 2, 0]]
}

retyped! { array_to_list
    old ([u8; 2]) new (Vec<u8>)
    finds ["type-widened v"]
    same [[1, 2] => vec![1, 2]] only_new [vec![1]]
}

retyped! { tuple_item_narrowed
    old ((u8, i64)) new ((u8, i8))
    finds ["type-narrowed v[1]"]
    same [(1, 2) => (1, 2)] only_old [(1, 200)]
}

retyped! { map_values_narrowed
    old (BTreeMap<String, u64>) new (BTreeMap<String, u8>)
    finds ["type-narrowed v{}"]
    same [[("a".into(), 1)].into() => [("a".into(), 1)].into()] only_old [[("a".into(), 256)].into()]
}

retyped! { map_keys_become_numbers
    old (BTreeMap<String, u8>) new (BTreeMap<u32, u8>)
    finds ["type-narrowed v{key}"]
    same [[("7".into(), 1)].into() => [(7, 1)].into()] only_old [[("a".into(), 1)].into()]
}

retyped! { map_keys_become_uuids
    old (BTreeMap<String, u8>) new (BTreeMap<uuid::Uuid, u8>)
    finds ["type-narrowed v{key}"]
    same [[(uuid::Uuid::max().to_string(), 1)].into() => [(uuid::Uuid::max(), 1)].into()]
    only_old [[("a".into(), 1)].into()]
}

retyped! { map_keys_widened
    old (Vec<BTreeMap<u8, bool>>) new (Vec<BTreeMap<u64, bool>>)
    finds ["type-widened v[]{key}"]
    same [vec![[(7, true)].into()] => vec![[(7, true)].into()]] only_new [vec![[(256, true)].into()]]
}

pub mod as_text {
    use nimbus_core::__private::serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(value: &u32, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("#{value}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        let text = String::deserialize(deserializer)?;
        let digits = text
            .strip_prefix('#')
            .ok_or_else(|| D::Error::custom("no `#`"))?;
        digits.parse().map_err(D::Error::custom)
    }
}

pair! { custom_codec_added
    old { pub v: u32 }
    new { #[serde(with = "crate::types::as_text")] pub v: u32 }
    finds ["not-understood v"]
    same [M { v: 1 } => M { v: 1 }]
}

pair! { changed_beside_a_custom_codec
    old { #[serde(with = "crate::types::as_text")] pub v: u32 }
    new { #[serde(with = "crate::types::as_text")] pub v: u32, pub rush: Option<bool> }
    finds ["safe optional-field-added rush"]
    same [M { v: 1 } => M { v: 1, rush: None }]
}
