//! The bundled targets.
