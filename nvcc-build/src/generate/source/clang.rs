//! The few calls of libclang that are used, made safe. The library has to be loaded on the thread.

use clang_sys as sys;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;

/// Calls a function of libclang whose arguments are values, or handles of a unit that is alive.
macro_rules! ask {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the lifetimes of `Cursor` and `Type` keep their unit alive.
        unsafe { sys::$function($($argument),*) }
    };
}

pub(super) struct TranslationUnit {
    index: sys::CXIndex,
    unit: sys::CXTranslationUnit,
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(sys::CXCursor, PhantomData<&'a TranslationUnit>);

#[derive(Clone, Copy)]
pub(crate) struct Type<'a>(sys::CXType, PhantomData<&'a TranslationUnit>);

/// As the preprocessor's markers tell it.
#[derive(PartialEq)]
pub(crate) struct Location {
    pub(crate) file: String,
    pub(crate) line: usize,
}

/// What an initialiser comes to.
pub(crate) enum Value {
    Integer(i128),
    Float(f64),
    Text(Vec<u8>),
}

pub(super) fn version() -> String {
    text(ask!(clang_getClangVersion()))
}

fn text(string: sys::CXString) -> String {
    // SAFETY: the string is fresh from libclang, and is copied before it is freed.
    unsafe {
        let start = sys::clang_getCString(string);
        let copy = (!start.is_null()).then(|| CStr::from_ptr(start).to_string_lossy().into_owned());
        sys::clang_disposeString(string);
        copy.unwrap_or_default()
    }
}

impl TranslationUnit {
    /// `None` if libclang crashed, which it survives.
    pub(super) fn parse(contents: &[u8], args: &[String], reads_bodies: bool) -> Option<Self> {
        let args: Vec<_> =
            args.iter().map(|arg| CString::new(&**arg).ok()).collect::<Option<_>>()?;
        let pointers: Vec<_> = args.iter().map(|arg| arg.as_ptr()).collect();
        let mut file = sys::CXUnsavedFile {
            Filename: c"preprocessed".as_ptr(),
            Contents: contents.as_ptr().cast(),
            Length: contents.len().try_into().ok()?,
        };
        let bodies = if reads_bodies { 0 } else { sys::CXTranslationUnit_SkipFunctionBodies };
        let options = bodies | sys::CXTranslationUnit_KeepGoing | sys::CXTranslationUnit_Incomplete;
        let count = pointers.len().try_into().ok()?;
        let index = ask!(clang_createIndex(0, 0));
        // SAFETY: the arguments and the contents outlive the call, which copies them.
        let unit = unsafe {
            sys::clang_parseTranslationUnit(
                index,
                file.Filename,
                pointers.as_ptr(),
                count,
                &mut file,
                1,
                options,
            )
        };
        Some(Self { index, unit }).filter(|parsed| !parsed.unit.is_null())
    }

    pub(super) fn cursor(&self) -> Cursor<'_> {
        Cursor(ask!(clang_getTranslationUnitCursor(self.unit)), PhantomData)
    }

    /// Each error outside the system's headers, with its place.
    pub(super) fn errors(&self) -> Vec<(Location, String)> {
        let mut errors = Vec::new();
        for number in 0..ask!(clang_getNumDiagnostics(self.unit)) {
            let diagnostic = ask!(clang_getDiagnostic(self.unit, number));
            let location = ask!(clang_getDiagnosticLocation(diagnostic));
            if ask!(clang_Location_isInSystemHeader(location)) == 0 {
                let message = text(ask!(clang_getDiagnosticSpelling(diagnostic)));
                errors.push((Location::of(location), message));
            }
            ask!(clang_disposeDiagnostic(diagnostic));
        }
        errors
    }

    pub(super) fn has_errors(&self) -> bool {
        ask!(clang_getNumDiagnostics(self.unit)) > 0
    }

    pub(super) fn included_files(&self) -> Vec<String> {
        let mut list = Vec::<String>::new();
        ask!(clang_getInclusions(self.unit, push_file, (&raw mut list).cast()));
        list
    }
}

impl Location {
    fn of(location: sys::CXSourceLocation) -> Self {
        let (mut file, mut line, mut column) = (sys::CXString::default(), 0, 0);
        ask!(clang_getPresumedLocation(location, &mut file, &mut line, &mut column));
        Self { file: text(file), line: line as usize }
    }
}

impl Drop for TranslationUnit {
    fn drop(&mut self) {
        ask!(clang_disposeTranslationUnit(self.unit));
        ask!(clang_disposeIndex(self.index));
    }
}

extern "C" fn push_file(
    file: sys::CXFile,
    _: *mut sys::CXSourceLocation,
    depth: u32,
    list: *mut c_void,
) {
    if depth > 0 {
        let name = text(ask!(clang_getFileName(file)));
        // SAFETY: `list` is the vector that `included_files` passed.
        unsafe { &mut *list.cast::<Vec<String>>() }.push(name);
    }
}

extern "C" fn push_child(
    child: sys::CXCursor,
    _: sys::CXCursor,
    list: *mut c_void,
) -> sys::CXChildVisitResult {
    push_field(child, list);
    sys::CXChildVisit_Continue
}

extern "C" fn push_field(field: sys::CXCursor, list: *mut c_void) -> sys::CXVisitorResult {
    // SAFETY: `list` is the vector that `children` or `fields` passed.
    unsafe { &mut *list.cast::<Vec<Cursor>>() }.push(Cursor(field, PhantomData));
    sys::CXVisit_Continue
}

impl<'a> Cursor<'a> {
    pub(crate) fn kind(self) -> sys::CXCursorKind {
        ask!(clang_getCursorKind(self.0))
    }

    pub(crate) fn name(self) -> String {
        text(ask!(clang_getCursorSpelling(self.0)))
    }

    /// With its namespaces and classes, but for those that have no name.
    pub(crate) fn path(self) -> String {
        let (mut path, mut scope) = (self.name(), self.parent());
        while ask!(clang_isDeclaration(scope.kind())) != 0 {
            let name = scope.name();
            if !name.is_empty() && !name.contains('(') && scope.kind() != sys::CXCursor_EnumDecl {
                path = format!("{name}::{path}");
            }
            scope = scope.parent();
        }
        path
    }

    /// As the linker knows it.
    pub(crate) fn symbol(self) -> String {
        text(ask!(clang_Cursor_getMangling(self.0)))
    }

    /// Of its first word.
    pub(crate) fn location(self) -> Location {
        let extent = ask!(clang_getCursorExtent(self.0));
        Location::of(ask!(clang_getRangeStart(extent)))
    }

    /// `None` unless a variable's initialiser is a constant number or string.
    pub(crate) fn value(self) -> Option<Value> {
        let result = ask!(clang_Cursor_Evaluate(self.0));
        if result.is_null() {
            return None;
        }
        let value = match ask!(clang_EvalResult_getKind(result)) {
            sys::CXEval_Int if ask!(clang_EvalResult_isUnsignedInt(result)) != 0 => {
                Some(Value::Integer(ask!(clang_EvalResult_getAsUnsigned(result)).into()))
            }
            sys::CXEval_Int => {
                Some(Value::Integer(ask!(clang_EvalResult_getAsLongLong(result)).into()))
            }
            sys::CXEval_Float => Some(Value::Float(ask!(clang_EvalResult_getAsDouble(result)))),
            sys::CXEval_StrLiteral => {
                // SAFETY: the result owns the string, which is copied before that is freed.
                let string = unsafe { CStr::from_ptr(sys::clang_EvalResult_getAsStr(result)) };
                Some(Value::Text(string.to_bytes().to_vec()))
            }
            _ => None,
        };
        ask!(clang_EvalResult_dispose(result));
        value
    }

    /// The members of a class. libclang shows none for an instance, so those are its template's.
    pub(super) fn members(self) -> Vec<Self> {
        let (own, template) = (self.children(), ask!(clang_getSpecializedCursorTemplate(self.0)));
        let has_own = own.iter().any(|child| ask!(clang_isDeclaration(child.kind())) != 0);
        if !has_own && ask!(clang_Cursor_isNull(template)) == 0 {
            return Self(ask!(clang_getCursorDefinition(template)), PhantomData).children();
        }
        own
    }

    pub(super) fn is_expression(self) -> bool {
        ask!(clang_isExpression(self.kind())) != 0
    }

    pub(crate) fn is_scoped_enum(self) -> bool {
        ask!(clang_EnumDecl_isScoped(self.0)) != 0
    }

    pub(super) fn is_virtual(self) -> bool {
        ask!(clang_CXXMethod_isVirtual(self.0)) != 0 || ask!(clang_isVirtualBase(self.0)) != 0
    }

    pub(super) fn is_defaulted(self) -> bool {
        ask!(clang_CXXMethod_isDefaulted(self.0)) != 0
    }

    pub(crate) fn is_external(self) -> bool {
        ask!(clang_getCursorLinkage(self.0)) == sys::CXLinkage_External
    }

    pub(super) fn bit_width(self) -> i32 {
        ask!(clang_getFieldDeclBitWidth(self.0))
    }

    pub(super) fn bit_offset(self) -> i64 {
        ask!(clang_Cursor_getOffsetOfField(self.0))
    }

    /// The same for all declarations of one thing.
    pub(super) fn identity(self) -> String {
        text(ask!(clang_getCursorUSR(self.0)))
    }

    pub(crate) fn children(self) -> Vec<Self> {
        let mut list = Vec::<Self>::new();
        ask!(clang_visitChildren(self.0, push_child, (&raw mut list).cast()));
        list
    }

    pub(crate) fn parameters(self) -> Vec<Self> {
        match u32::try_from(ask!(clang_Cursor_getNumArguments(self.0))) {
            Ok(count) => (0..count)
                .map(|n| Self(ask!(clang_Cursor_getArgument(self.0, n)), PhantomData))
                .collect(),
            // A template.
            Err(_) => self
                .children()
                .into_iter()
                .filter(|child| child.kind() == sys::CXCursor_ParmDecl)
                .collect(),
        }
    }

    pub(crate) fn parent(self) -> Self {
        Self(ask!(clang_getCursorSemanticParent(self.0)), PhantomData)
    }

    pub(crate) fn ty(self) -> Type<'a> {
        Type(ask!(clang_getCursorType(self.0)), PhantomData)
    }

    pub(super) fn aliased_type(self) -> Type<'a> {
        Type(ask!(clang_getTypedefDeclUnderlyingType(self.0)), PhantomData)
    }

    pub(super) fn enum_type(self) -> Type<'a> {
        Type(ask!(clang_getEnumDeclIntegerType(self.0)), PhantomData)
    }

    pub(super) fn enum_value(self, is_signed: bool) -> i128 {
        if is_signed {
            ask!(clang_getEnumConstantDeclValue(self.0)).into()
        } else {
            ask!(clang_getEnumConstantDeclUnsignedValue(self.0)).into()
        }
    }

    /// In bytes.
    pub(super) fn offset(self) -> Option<u64> {
        u64::try_from(self.bit_offset()).ok().map(|bits| bits / 8)
    }

    /// Whether clang found an error in it. It then puts `int` in place of the type.
    pub(crate) fn is_invalid(self) -> bool {
        ask!(clang_isInvalidDeclaration(self.0)) != 0
    }

    pub(crate) fn is_inline(self) -> bool {
        ask!(clang_Cursor_isFunctionInlined(self.0)) != 0
    }

    pub(super) fn is_in_system_header(self) -> bool {
        let location = ask!(clang_getCursorLocation(self.0));
        ask!(clang_Location_isInSystemHeader(location)) != 0
    }

    pub(super) fn is_bit_field(self) -> bool {
        ask!(clang_Cursor_isBitField(self.0)) != 0
    }

    pub(super) fn is_public(self) -> bool {
        ![sys::CX_CXXPrivate, sys::CX_CXXProtected]
            .contains(&ask!(clang_getCXXAccessSpecifier(self.0)))
    }

    /// Whether this member makes C++ pass its class by a hidden reference.
    pub(super) fn copies_or_destroys(self) -> bool {
        let is_special = self.kind() == sys::CXCursor_Destructor
            || ask!(clang_CXXConstructor_isCopyConstructor(self.0)) != 0
            || ask!(clang_CXXConstructor_isMoveConstructor(self.0)) != 0;
        is_special && !self.is_defaulted()
    }
}

impl<'a> Type<'a> {
    pub(crate) fn kind(self) -> sys::CXTypeKind {
        self.0.kind
    }

    pub(crate) fn spelling(self) -> String {
        text(ask!(clang_getTypeSpelling(self.0)))
    }

    /// Without typedefs.
    pub(crate) fn canonical(self) -> Self {
        Self(ask!(clang_getCanonicalType(self.0)), PhantomData)
    }

    pub(crate) fn declaration(self) -> Cursor<'a> {
        Cursor(ask!(clang_getTypeDeclaration(self.0)), PhantomData)
    }

    pub(crate) fn pointee(self) -> Self {
        Self(ask!(clang_getPointeeType(self.0)), PhantomData)
    }

    pub(super) fn element(self) -> Self {
        Self(ask!(clang_getArrayElementType(self.0)), PhantomData)
    }

    /// Without typedefs and arrays.
    pub(crate) fn innermost(self) -> Self {
        if self.is_array() { self.canonical().element().innermost() } else { self.canonical() }
    }

    pub(crate) fn is_array(self) -> bool {
        let kinds =
            [sys::CXType_ConstantArray, sys::CXType_IncompleteArray, sys::CXType_VariableArray];
        kinds.contains(&self.canonical().kind())
    }

    /// A reference counts too.
    pub(crate) fn is_pointer(self) -> bool {
        let kinds = [sys::CXType_Pointer, sys::CXType_LValueReference, sys::CXType_RValueReference];
        kinds.contains(&self.canonical().kind())
    }

    pub(crate) fn is_function(self) -> bool {
        [sys::CXType_FunctionProto, sys::CXType_FunctionNoProto].contains(&self.canonical().kind())
    }

    pub(crate) fn is_signed(self) -> bool {
        match self.canonical().kind() {
            sys::CXType_Enum => self.canonical().declaration().enum_type().is_signed(),
            kind => (sys::CXType_Char_S..=sys::CXType_Int128).contains(&kind),
        }
    }

    pub(super) fn length(self) -> u64 {
        ask!(clang_getArraySize(self.0)).try_into().unwrap_or(0)
    }

    pub(super) fn result(self) -> Self {
        Self(ask!(clang_getResultType(self.0)), PhantomData)
    }

    pub(super) fn arguments(self) -> Vec<Self> {
        let count = u32::try_from(ask!(clang_getNumArgTypes(self.0))).unwrap_or(0);
        (0..count).map(|n| Self(ask!(clang_getArgType(self.0, n)), PhantomData)).collect()
    }

    pub(super) fn is_variadic(self) -> bool {
        self.canonical().kind() == sys::CXType_FunctionProto
            && ask!(clang_isFunctionTypeVariadic(self.0)) != 0
    }

    pub(super) fn has_c_convention(self) -> bool {
        ask!(clang_getFunctionTypeCallingConv(self.0)) == sys::CXCallingConv_C
    }

    pub(super) fn fields(self) -> Vec<Cursor<'a>> {
        let mut list = Vec::<Cursor>::new();
        ask!(clang_Type_visitFields(self.0, push_field, (&raw mut list).cast()));
        list
    }

    pub(crate) fn is_const(self) -> bool {
        ask!(clang_isConstQualifiedType(self.canonical().0)) != 0
    }

    /// The size and the alignment, if the type is complete.
    pub(crate) fn layout(self) -> Option<(u64, u64)> {
        let size = ask!(clang_Type_getSizeOf(self.0)).try_into().ok()?;
        Some((size, ask!(clang_Type_getAlignOf(self.0)).try_into().ok()?))
    }
}
