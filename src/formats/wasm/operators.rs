//! Reads instructions, and finds the one operand in each that may stand for something else.

use wasmparser::{BinaryReader, BlockType, Operator, OperatorsReader, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    None,
    Local,
    Function(u32),
    Global(u32),
    Type(u32),
    /// A constant or an offset, which may be an address in memory.
    Number(u32),
    /// It has indexes of types that are compared as they are, so the whole list of types counts.
    RawTypes,
}

pub struct Instruction<'a> {
    pub operator: Operator<'a>,
    pub offset: usize,
    pub bytes: &'a [u8],
    pub operand: Operand,
    /// Its opcode, and whatever else it has besides that operand.
    pub rest: u64,
}

/// `file` is all of the module.
pub fn read<'a>(
    file: &'a [u8],
    mut reader: OperatorsReader<'a>,
    mut each: impl FnMut(Instruction<'a>),
) -> Result<()> {
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        let bytes = &file[start as usize..reader.original_position() as usize];
        let (operand, rest) = match operator {
            Operator::Call { function_index }
            | Operator::ReturnCall { function_index }
            | Operator::RefFunc { function_index } => (Operand::Function(function_index), 0),
            Operator::CallIndirect { type_index, table_index }
            | Operator::ReturnCallIndirect { type_index, table_index } => {
                (Operand::Type(type_index), table_index)
            }
            Operator::GlobalGet { global_index } | Operator::GlobalSet { global_index } => {
                (Operand::Global(global_index), 0)
            }
            Operator::LocalGet { .. } | Operator::LocalSet { .. } | Operator::LocalTee { .. } => {
                (Operand::Local, 0)
            }
            // No address is multiplied, divided, masked or shifted.
            Operator::I32Const { .. }
                if matches!(file.get(start as usize + bytes.len()), Some(0x6c..=0x78)) =>
            {
                (Operand::None, 0)
            }
            Operator::I32Const { value } => (Operand::Number(value as u32), 0),
            Operator::Block { blockty }
            | Operator::Loop { blockty }
            | Operator::If { blockty }
            | Operator::Try { blockty } => match blockty {
                BlockType::FuncType(index) => (Operand::Type(index), 0),
                _ => (if bytes.len() > 2 { Operand::RawTypes } else { Operand::None }, 0),
            },
            Operator::TryTable { .. }
            | Operator::CallRef { .. }
            | Operator::ReturnCallRef { .. }
            | Operator::RefNull { .. }
            | Operator::TypedSelect { .. } => (Operand::RawTypes, 0),
            _ => match bytes {
                // A load or a store, with its alignment and then its offset.
                [0x28..=0x3e, alignment @ ..0x10, offset @ ..]
                | [0xfd, ..=0x0b, alignment @ ..0x10, offset @ ..] => {
                    let number =
                        BinaryReader::new(offset, 0).read_var_u32().map_or(Operand::None, Operand::Number);
                    (number, u32::from(*alignment) << 8 | u32::from(bytes[1]))
                }
                [0xfb | 0xfe | 0xe0..=0xef, ..] => (Operand::RawTypes, 0),
                _ => (Operand::None, 0),
            },
        };
        each(Instruction {
            operator,
            offset: start as usize,
            bytes,
            operand,
            rest: u64::from(rest) << 8 | u64::from(bytes[0]),
        });
    }
    Ok(())
}

macro_rules! define_parts {
    ($(@$proposal:ident $variant:ident $({ $($field:ident: $type:ty),* })? => $visitor:ident ($($rest:tt)*))*) => {
        /// The name of the operator's visitor, and its fields.
        fn parts(operator: &Operator) -> (&'static str, Vec<String>) {
            match operator {
                $(Operator::$variant $({ $($field),* })? => (stringify!($visitor), vec![$($(format!("{:?}", $field)),*)?]),)*
                _ => ("visit_unknown", Vec::new()),
            }
        }
    };
}
wasmparser::for_each_operator!(define_parts);

impl Instruction<'_> {
    /// As the text format has it, up to an operand that refers to something.
    pub fn text(&self) -> String {
        let (visitor, fields) = parts(&self.operator);
        let name = visitor.trim_start_matches("visit_");
        let is_space = |word: &str| {
            word.ends_with(|last: char| last.is_ascii_digit())
                || matches!(word, "local" | "global" | "memory" | "table" | "ref" | "data" | "elem")
        };
        let name = name
            .split_once('_')
            .filter(|(space, _)| is_space(space))
            .map_or_else(|| name.into(), |(space, rest)| format!("{space}.{rest}"));
        let operands = match (&self.operator, self.operand) {
            (_, Operand::Function(_) | Operand::Global(_) | Operand::Type(_)) => return name + " ",
            (Operator::I32Const { value }, _) => value.to_string(),
            (_, Operand::Number(offset)) => format!("offset={offset} align={}", 1 << (self.rest >> 16)),
            (Operator::F32Const { value }, _) => format!("{:?}", f32::from_bits(value.bits())),
            (Operator::F64Const { value }, _) => format!("{:?}", f64::from_bits(value.bits())),
            (Operator::BrTable { targets }, _) => targets
                .targets()
                .flatten()
                .chain([targets.default()])
                .map(|it| it.to_string())
                .collect::<Vec<_>>()
                .join(" "),
            _ => fields.join(" ").replace("Empty", "").replace("Type(", "(result ").to_lowercase(),
        };
        format!("{name} {operands}")
    }
}
