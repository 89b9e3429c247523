//! Tools from typed Rust functions.

use std::fmt::Display;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Tool;
use crate::message::{ToolOutput, ToolSpec};

/// What a tool's function may return. An `Err` becomes a failure that the model reads.
pub trait IntoOutput {
    fn into_output(self) -> ToolOutput;
}

impl IntoOutput for ToolOutput {
    fn into_output(self) -> ToolOutput {
        self
    }
}

impl IntoOutput for () {
    fn into_output(self) -> ToolOutput {
        ToolOutput::text("Done.")
    }
}

impl<T: IntoOutput, E: Display> IntoOutput for Result<T, E> {
    fn into_output(self) -> ToolOutput {
        self.map_or_else(ToolOutput::error, T::into_output)
    }
}

macro_rules! displayed {
    ($($type:ty),*) => {$(
        impl IntoOutput for $type {
            fn into_output(self) -> ToolOutput {
                ToolOutput::text(self.to_string())
            }
        }
    )*};
}
displayed!(String, &str, Value, bool, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64);

impl Tool {
    /// A tool from a closure, which may hold state. The schema comes from the type of its argument.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering};
    /// use ruki::tools::{Context, Tool, Toolbox};
    ///
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Add { amount: u32 }
    ///
    /// let total = AtomicU32::new(10);
    /// let add = move |Add { amount }| total.fetch_add(amount, Ordering::Relaxed) + amount;
    /// let tools = Toolbox::new([Tool::from_fn("add", "Adds to the total.", add)])?;
    /// assert_eq!(tools.call("add", &serde_json::json!({"amount": 5}), &Context::default()).text, "15");
    /// # Ok::<(), ruki::Error>(())
    /// ```
    pub fn from_fn<A, R>(name: &str, description: &str, run: impl Fn(A) -> R + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: IntoOutput,
    {
        let settings = SchemaSettings::default()
            .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
        let mut schema = settings.into_generator().into_root_schema_for::<A>();
        schema.remove("title");
        let spec = ToolSpec::new(name, description.trim(), schema.to_value());
        Self::new(spec, move |arguments, _| A::deserialize(arguments).map(&run))
    }

    /// The same for an async closure. Its future runs on the call's own thread, with no runtime
    /// around it; one that needs tokio should spawn its work on a handle that it holds.
    pub fn from_async<A, F>(name: &str, description: &str, run: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output: IntoOutput>,
    {
        Self::from_fn(name, description, move |arguments| pollster::block_on(run(arguments)))
    }
}

/// Turns a function, plain or async, into one of the same name that returns a [`Tool`]. The doc
/// comments become the descriptions, and the parameters the schema.
///
/// ```
/// ruki::tool! {
///     /// Multiplies two integers.
///     fn multiply(a: i32, b: i32) -> i64 { i64::from(a) * i64::from(b) }
/// }
///
/// let tool = multiply().read_only().local();
/// assert_eq!(tool.spec.description, "Multiplies two integers.");
/// assert_eq!(tool.spec.parameters["required"], serde_json::json!(["a", "b"]));
/// ```
#[macro_export]
macro_rules! tool {
    ($(#[doc = $doc:literal])* $visibility:vis fn $($function:tt)*) => {
        $crate::tool!(@from_fn [] [$($doc)*] $visibility fn $($function)*);
    };
    ($(#[doc = $doc:literal])* $visibility:vis async fn $($function:tt)*) => {
        $crate::tool!(@from_async [async] [$($doc)*] $visibility fn $($function)*);
    };
    (@$constructor:ident [$($async:tt)?] [$($doc:literal)*] $visibility:vis fn $name:ident(
        $($(#[$attribute:meta])* $parameter:ident: $type:ty),* $(,)?
    ) $(-> $output:ty)? $body:block) => {
        $(#[doc = $doc])*
        $visibility fn $name() -> $crate::tools::Tool {
            use $crate::{schemars as ruki_schemars, serde as ruki_serde};

            #[derive(ruki_serde::Deserialize, ruki_schemars::JsonSchema)]
            #[serde(crate = "ruki_serde")]
            #[schemars(crate = "ruki_schemars")]
            struct RukiArguments {
                $($(#[$attribute])* $parameter: $type),*
            }

            $($async)? fn ruki_run(RukiArguments { $($parameter),* }: RukiArguments) $(-> $output)? $body

            $crate::tools::Tool::$constructor(stringify!($name), concat!($($doc),*), ruki_run)
        }
    };
}
