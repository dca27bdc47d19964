//! The generated half of the compiler's gate. `nimbus-core/src/contract/gate.rs` explains it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

use crate::package;

/// Makes a handler count as a consumer of each message, and refuses it as a command's second.
pub(crate) fn count_handler(krate: &syn::Path, handler: &Ident, messages: &[Type]) -> TokenStream {
    let (marker, place) = (marker(handler), place(position(handler)));
    let impls = messages.iter().map(|message| {
        let counts = quote!({ <#message as #krate::Message>::COUNTED.at_all() });
        let search =
            quote!(|| #krate::__private::Search::<#message, __Place, #counts>::NEW.earlier());
        // The compiler refuses a false condition that has no parameter.
        let condition = quote!(for<'a> &'a (): #krate::__private::Provided<__IS_FIRST>);
        let impls = impls(krate, handler, message, &condition);
        quote! {
            const _: () = {
                use #krate::__private::Preceded as _;
                #krate::__private::only_consumer::<#message, _>(#search);
                const __IS_FIRST: ::core::primitive::bool = #krate::__private::is_first(#search);
                #impls
            };
        }
    });
    quote! {
        struct #marker;
        type __Place = #place;
        #(#impls)*
    }
}

/// Makes an external endpoint count as a consumer, which comes before every handler.
pub(crate) fn count_external(krate: &syn::Path, name: &Ident, messages: &[Type]) -> TokenStream {
    let (marker, place) = (marker(name), place(0));
    let impls = (messages.iter()).map(|message| impls(krate, name, message, &quote!()));
    quote! {
        struct #marker;
        type __Place = #place;
        #(#impls)*
    }
}

fn impls(krate: &syn::Path, name: &Ident, message: &Type, is_first: &TokenStream) -> TokenStream {
    let marker = marker(name);
    // The compiler underlines an impl from its first token to its `where`.
    let first = quote_spanned! {name.span()=>
        impl #krate::__private::HasExactlyOneConsumer<#marker> for #message where #is_first {}
    };
    quote! {
        #first
        impl<__Later: #krate::__private::Follows<__Place>>
            #krate::__private::IsConsumedBefore<#marker, __Later> for #message {}
    }
}

/// A number that grows with the line, and seldom is the same for two handlers of a crate.
fn position(handler: &Ident) -> u32 {
    let span = handler.span().unwrap();
    let hash = |text: String| BuildHasherDefault::<DefaultHasher>::new().hash_one(text) as u32;
    let line = span.line() as u32 & 0xFFF;
    hash(span.file()) << 24 | line << 12 | hash(handler.to_string()) & 0xFFF | 1
}

/// The type that spells a position in this crate, the highest bit outermost.
fn place(position: u32) -> TokenStream {
    let within = (0..32).fold(quote!(()), |rest, bit| match position >> bit & 1 {
        0 => quote!((#rest,)),
        _ => quote!([#rest; 1]),
    });
    let here = package::crate_id();
    (0..12).fold(within, |rest, bit| match here >> bit & 1 {
        0 => quote!(*const #rest),
        _ => quote!(*mut #rest),
    })
}

/// Of the earlier consumer the compiler prints only this name, so it holds the place too.
fn marker(consumer: &Ident) -> Ident {
    let place = consumer.span().unwrap();
    let path = place.file();
    let file = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let file = file.replace(|each: char| !each.is_ascii_alphanumeric(), "_");
    format_ident!(
        "_{}_in_{}_line_{}",
        consumer,
        file,
        place.line(),
        span = Span::call_site()
    )
}

/// A `fn() -> &Contract` that compiles only if the message may have the consumers that it has.
/// `counts` is a constant that says whether to count them here.
pub(crate) fn checked_contract(
    krate: &syn::Path,
    message: &impl ToTokens,
    counts: &TokenStream,
) -> TokenStream {
    let counts = quote!({ #counts });
    // The compiler names the parameter that it cannot infer only in what seems to be the user's code.
    let check = quote_spanned! {message.span()=>
        __gate::a_command_must_have_exactly_one_consumer::<#message, #counts, _>()
    };
    quote!({
        use #krate::__private as __gate;
        #check;
        <#message as #krate::Message>::contract
    })
}

/// Whether a handler in this crate has to count the message's consumers.
pub(crate) fn handler_counts(krate: &syn::Path, message: &Type) -> TokenStream {
    let here = package::crate_id();
    quote!(<#message as #krate::Message>::COUNTED.by_a_handler_in(#here))
}
