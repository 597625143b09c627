//! The macros that several modules share.

/// An enum whose variants have the values of C constants. With `else Other`, it also converts from
/// C, where a newer library may give a value that this crate does not know.
macro_rules! c_enum {
    (
        $(#[$attribute:meta])*
        $name:ident { $($(#[$doc:meta])* $variant:ident = $constant:ident,)* } $(else $other:ident)?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
        #[non_exhaustive]
        #[repr(i32)]
        pub enum $name {
            $($(#[$doc])* $variant = weft_sys::$constant,)*
            $(
                /// One that is newer than this crate.
                #[doc(hidden)]
                $other = -1,
            )?
        }
        c_enum!(@from $name { $($variant = $constant,)* } $($other)?);
    };
    (@from $name:ident { $($variant:ident = $constant:ident,)* }) => {};
    (@from $name:ident { $($variant:ident = $constant:ident,)* } $other:ident) => {
        impl $name {
            pub(crate) fn from_raw(value: i32) -> Self {
                match value {
                    $(weft_sys::$constant => Self::$variant,)*
                    _ => Self::$other,
                }
            }
        }
    };
}

/// Builder methods, each of which sets the field of its name in the C struct `self.raw`. `as _`
/// marks an argument that is cast to the field's type.
macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $type:ty $(as $cast:ty)?,)*) => {$(
        $(#[$doc])*
        pub fn $field(mut self, $field: $type) -> Self {
            self.raw.$field = $field $(as $cast)?;
            self
        }
    )*};
}

/// `Default` for types whose `new` takes no argument.
macro_rules! default_is_new {
    ($($name:ty),*) => {$(
        impl Default for $name {
            fn default() -> Self {
                Self::new()
            }
        }
    )*};
}
