//! Keeps decimals exact in a build that has `rust_decimal`'s `serde-float` feature on.
//!
//! There a decimal hands its serializer a float, and the digits are gone. So each field that may
//! hold decimals lends their digits just before it is serialized, and the writer puts them in
//! place of the floats. In any other build nothing is collected.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::sync::Arc;

thread_local! {
    static LENT: RefCell<Option<Loans>> = const { RefCell::new(None) };
}

/// Decimals in the order of writing: what each one serializes as, and its digits.
#[derive(Debug, Default)]
pub struct Loans(VecDeque<(String, String)>);

impl Loans {
    /// Runs `serialize` and gives what was lent meanwhile.
    pub(crate) fn during<R>(serialize: impl FnOnce() -> R) -> (R, Self) {
        let outer = LENT.replace(Some(Self::default()));
        let result = serialize();
        (result, LENT.replace(outer).unwrap_or_default())
    }

    /// The digits of the next decimal that was serialized as `float`.
    pub(crate) fn digits_of(&mut self, float: &str) -> Option<String> {
        let mut loans = std::iter::from_fn(|| self.0.pop_front());
        loans.find_map(|(written, digits)| (written == float).then_some(digits))
    }
}

/// A decimal, or standard containers around decimals.
pub trait Decimals {
    /// Adds each decimal, in the order in which serde visits them.
    fn lend_to(&self, loans: &mut Loans);
}

#[cfg(feature = "rust_decimal")]
impl Decimals for rust_decimal::Decimal {
    fn lend_to(&self, loans: &mut Loans) {
        let written = serde_json::to_string(self).unwrap_or_default();
        loans.0.push_back((written, self.to_string()));
    }
}

macro_rules! containers {
    ($($method:ident: [$($parameters:tt)*] $container:ty;)*) => {$(
        impl<T: Decimals, $($parameters)*> Decimals for $container {
            fn lend_to(&self, loans: &mut Loans) {
                self.$method().for_each(|item| item.lend_to(loans));
            }
        }
    )*};
}

containers! {
    iter: [] Option<T>;
    iter: [] Vec<T>;
    iter: [] [T];
    iter: [const N: usize] [T; N];
    iter: [] VecDeque<T>;
    iter: [] LinkedList<T>;
    iter: [] BTreeSet<T>;
    iter: [S] HashSet<T, S>;
    values: [K] BTreeMap<K, T>;
    values: [K, S] HashMap<K, T, S>;
}

impl<T: Decimals + ?Sized> Decimals for Box<T> {
    fn lend_to(&self, loans: &mut Loans) {
        (**self).lend_to(loans);
    }
}

impl<T: Decimals + ?Sized> Decimals for Arc<T> {
    fn lend_to(&self, loans: &mut Loans) {
        (**self).lend_to(loans);
    }
}

/// A macro cannot see through a type alias, so method resolution decides: `(&Probe(x)).lend()`
/// finds [`HoldsDecimals`] first where it applies, and otherwise [`HoldsNone`].
#[derive(Debug)]
pub struct Probe<'a, T>(pub &'a T);

/// See [`Probe`].
pub trait HoldsDecimals {
    /// Lends the digits, if the writer is collecting them.
    fn lend(&self);
}

impl<T: Decimals> HoldsDecimals for Probe<'_, T> {
    fn lend(&self) {
        LENT.with_borrow_mut(|lent| lent.as_mut().map(|loans| self.0.lend_to(loans)));
    }
}

/// See [`Probe`].
pub trait HoldsNone {
    /// Does nothing.
    fn lend(&self) {}
}

impl<T> HoldsNone for &Probe<'_, T> {}

/// Defines the `serialize_with` function of a field that may hold decimals.
#[doc(hidden)]
#[macro_export]
macro_rules! __nimbus_exact_writer {
    ($name:ident, $ty:ty) => {
        fn $name<__S: $crate::__private::wire::serde::Serializer>(
            value: &$ty,
            serializer: __S,
        ) -> ::core::result::Result<__S::Ok, __S::Error> {
            use $crate::__private::wire::*;
            (&Probe(value)).lend();
            serde::Serialize::serialize(value, serializer)
        }
    };
}
