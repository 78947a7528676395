//! Machine code is packed tightly by default.
