//! A GGUF file: candle parses the header, and this checks it and gives errors that name the file.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::Device;
use candle_core::quantized::gguf_file::{Content, TensorInfo, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use memmap2::Mmap;

use crate::store::Stamp;
use crate::{Error, Result};

const DAMAGED: &str = "it is damaged or cut short; download it again";

/// The tensor types that candle does not read, by their number in the format.
const UNREAD_TYPES: [(u32, &str); 12] = [
    (16, "IQ2_XXS"),
    (17, "IQ2_XS"),
    (18, "IQ3_XXS"),
    (19, "IQ1_S"),
    (20, "IQ4_NL"),
    (21, "IQ3_S"),
    (22, "IQ2_S"),
    (23, "IQ4_XS"),
    (29, "IQ1_M"),
    (34, "TQ1_0"),
    (35, "TQ2_0"),
    (39, "MXFP4"),
];

/// The values of `tokenizer.ggml.token_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenType {
    Normal = 1,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
    /// One byte, written as `<0x0A>`.
    Byte = 6,
}

impl TokenType {
    pub fn read(value: &Value) -> Option<Self> {
        match Gguf::count(value)? {
            1 => Some(Self::Normal),
            6 => Some(Self::Byte),
            2 | 3 => Some(Self::Control),
            4 => Some(Self::UserDefined),
            0 | 5 => Some(Self::Unused),
            _ => None,
        }
    }
}

/// One file, whose header has been read and checked.
struct Part {
    path: PathBuf,
    stamp: Stamp,
    content: Content,
}

impl Part {
    fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::reading(path))?;
        let stamp = Stamp::from(&file.metadata().map_err(Error::reading(path))?);
        // SAFETY: the mapping is only read, and only until the header is parsed. A model that
        // another program shortens in those milliseconds is beyond any reader's help.
        let bytes = unsafe { Mmap::map(&file) }.map_err(Error::reading(path))?;
        if !bytes.starts_with(b"GGUF") {
            return Err(Error::model(path, "not a GGUF model file"));
        }
        let content = Content::read(&mut Cursor::new(&bytes[..])).map_err(|error| header_error(path, &error))?;
        let this = Self { path: path.to_owned(), stamp, content };
        for (name, info) in &this.content.tensor_infos {
            let end = byte_len(info).and_then(|len| this.start(info).checked_add(len as u64));
            if end.is_none_or(|end| end > stamp.size) {
                return Err(Error::model(path, format!("tensor {name} does not fit the file: {DAMAGED}")));
            }
            if matches!(info.ggml_dtype, GgmlDType::Q8_1 | GgmlDType::Q8K) {
                return Err(unsupported_type(path, &format!("{:?}", info.ggml_dtype)));
            }
        }
        Ok(this)
    }

    fn start(&self, info: &TensorInfo) -> u64 {
        self.content.tensor_data_offset.saturating_add(info.offset)
    }
}

/// A model: one file, or all that it was split into. The first has the metadata.
pub struct Gguf(Vec<Part>);

impl Gguf {
    /// `path` may be any part of a split model. The others must lie beside it.
    pub fn open(path: &Path) -> Result<Self> {
        let named = Self(vec![Part::open(path)?]);
        let Some(count @ 2..) = named.optional("split.count", Self::count)? else { return Ok(named) };
        let suffix = |number: usize| format!("-{number:05}-of-{count:05}.gguf");
        let (name, own) =
            (path.file_name().and_then(|name| name.to_str()), suffix(named.required("split.no", Self::count)? + 1));
        let stem = name.and_then(|name| name.strip_suffix(&own));
        let stem =
            stem.ok_or_else(|| named.error(format!("it is one of {count} parts, so its name must end in {own}")))?;
        let parts = (1..=count).map(|number| Part::open(&path.with_file_name(stem.to_owned() + &suffix(number))));
        parts.collect::<Result<_>>().map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0[0].path
    }

    pub(crate) fn stamps(&self) -> Vec<Stamp> {
        self.0.iter().map(|part| part.stamp).collect()
    }

    /// For what is sound, and that ruki cannot run.
    pub(crate) fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        self.error(format!("{what} is not supported; use a model that `ruki models` lists, such as --model qwen3-4b"))
    }

    pub(crate) fn error(&self, reason: impl std::fmt::Display) -> Error {
        Error::model(self.path(), reason)
    }

    /// The metadata under `key`, if it is there and `read` accepts its type.
    pub(crate) fn optional<'a, T>(&'a self, key: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<Option<T>> {
        let typed = |value| read(value).ok_or_else(|| self.error(format!("{key} has the wrong type")));
        self.0[0].content.metadata.get(key).map(typed).transpose()
    }

    pub(crate) fn required<'a, T>(&'a self, key: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<T> {
        self.optional(key, read)?.ok_or_else(|| self.error(format!("{key} is missing")))
    }

    pub(crate) fn list<'a, T>(&'a self, key: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<Vec<T>> {
        self.required(key, |value| value.to_vec().ok()?.iter().map(&read).collect())
    }

    pub(crate) fn text(value: &Value) -> Option<&str> {
        value.to_string().ok().map(String::as_str)
    }

    pub(crate) fn count(value: &Value) -> Option<usize> {
        match value {
            Value::I32(number) => usize::try_from(*number).ok(),
            _ => u32::try_from(value.to_u64().ok()?).ok().map(|number| number as usize),
        }
    }

    pub(crate) fn flag(value: &Value) -> Option<bool> {
        value.to_bool().ok()
    }

    pub(crate) fn float(value: &Value) -> Option<f32> {
        value.to_f32().ok()
    }

    /// The tensors, in the order of their data.
    pub(crate) fn tensors(&self) -> Vec<(&str, &TensorInfo)> {
        let mut tensors = Vec::new();
        for (number, part) in self.0.iter().enumerate() {
            tensors.extend(part.content.tensor_infos.iter().map(|(name, info)| (number, name.as_str(), info)));
        }
        tensors.sort_by_key(|(number, name, info)| (*number, info.offset, *name));
        tensors.into_iter().map(|(_, name, info)| (name, info)).collect()
    }

    fn find(&self, name: &str) -> Result<(&Part, &TensorInfo)> {
        let found = self.0.iter().find_map(|part| Some((part, part.content.tensor_infos.get(name)?)));
        found.ok_or_else(|| self.error(format!("tensor {name} is missing")))
    }

    pub(crate) fn has_tensor(&self, name: &str) -> bool {
        self.find(name).is_ok()
    }

    pub(crate) fn shape(&self, name: &str) -> Result<&[usize]> {
        Ok(self.find(name)?.1.shape.dims())
    }

    pub(crate) fn expect_shape(&self, name: &str, expected: &[usize]) -> Result<()> {
        match self.shape(name)? {
            shape if shape == expected => Ok(()),
            shape => Err(self.error(format!("tensor {name} has the shape {shape:?}, not {expected:?}"))),
        }
    }

    pub(crate) fn tensor(&self, name: &str, device: &Device) -> Result<QTensor> {
        let (part, _) = self.find(name)?;
        let mut file = BufReader::new(File::open(&part.path).map_err(Error::reading(&part.path))?);
        part.content.tensor(&mut file, name, device).map_err(|error| self.error(error))
    }

    /// The values of a tensor that must have this shape.
    pub(crate) fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.expect_shape(name, shape)?;
        Ok(self.tensor(name, &Device::Cpu)?.dequantize(&Device::Cpu)?.flatten_all()?.to_vec1()?)
    }

    /// Replaces the content of `buffer` with a tensor's bytes.
    pub(super) fn read_raw(&self, name: &str, buffer: &mut Vec<u8>) -> std::io::Result<()> {
        let (part, info) = self.find(name).map_err(std::io::Error::other)?;
        let mut file = File::open(&part.path)?;
        file.seek(SeekFrom::Start(part.start(info)))?;
        buffer.resize(byte_len(info).unwrap_or_default(), 0);
        file.read_exact(buffer)
    }

    /// The bytes of the tensors whose names are `wanted`.
    pub(crate) fn bytes_of(&self, wanted: impl Fn(&str) -> bool) -> usize {
        self.tensors().into_iter().filter(|(name, _)| wanted(name)).filter_map(|(_, info)| byte_len(info)).sum()
    }

    /// How many bytes of weights each type holds, most first.
    pub fn bytes_by_type(&self) -> Vec<(GgmlDType, usize)> {
        let mut totals = std::collections::HashMap::new();
        for (_, info) in self.tensors() {
            *totals.entry(info.ggml_dtype).or_default() += byte_len(info).unwrap_or_default();
        }
        let mut totals: Vec<_> = totals.into_iter().collect();
        totals.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
        totals
    }
}

/// `None` for a shape that is empty, overflows or splits a block.
fn byte_len(info: &TensorInfo) -> Option<usize> {
    let (dims, dtype) = (info.shape.dims(), info.ggml_dtype);
    let count = dims.iter().try_fold(1usize, |count, &dim| count.checked_mul(dim))?;
    (count > 0 && dims.last()?.is_multiple_of(dtype.block_size())).then_some(())?;
    (count / dtype.block_size()).checked_mul(dtype.type_size())
}

fn unsupported_type(path: &Path, name: &str) -> Error {
    Error::model(path, format!("tensors of type {name} are not supported; use the model's Q4_K_M or Q8_0 file"))
}

fn header_error(path: &Path, error: &candle_core::Error) -> Error {
    let message = crate::error::first_line(error);
    match message.strip_prefix("unknown dtype for tensor ").and_then(|number| number.parse::<u32>().ok()) {
        Some(number) => match UNREAD_TYPES.iter().find(|(known, _)| *known == number) {
            Some((_, name)) => unsupported_type(path, name),
            None => unsupported_type(path, &number.to_string()),
        },
        None => Error::model(path, format!("cannot read the header ({message}): {DAMAGED}")),
    }
}
