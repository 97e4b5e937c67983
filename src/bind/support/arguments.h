// Checked reading of arguments and options. `what` names the argument in errors.
#pragma once

#include "bind/bind.h"

// Whole floats serve as integers; strings do not.
bool to_integer(lua_State *L, int index, int64_t *value);
int64_t check_integer(lua_State *L, int index, const char *what);
// An integer, or a light userdata as one.
int64_t check_address(lua_State *L, int index, const char *what);
// As `#` gives it, so it may run a metamethod.
int64_t length_of(lua_State *L, int index);
// A position from 1, or from -1 at the end, as an offset from 0.
int64_t check_position(lua_State *L, int index, int64_t extent, const char *what);
const char *check_string(lua_State *L, int index, const char *what);
// The place of a string among `choices`, which end with NULL.
int check_choice(lua_State *L, int index, const char *what, const char *const *choices);

// A number, or a list of extents. With `infer`, one may be -1.
Shape check_shape(lua_State *L, int index, bool infer);
// Replaces a -1 so that the shape has `count` elements.
void infer_extent(lua_State *L, Shape *shape, int64_t count);
// A list that prints, and compares with ==.
void push_list(lua_State *L, const int64_t *values, int count);

// Refuses unknown fields. Gives `index`, or 0 if there are no options there.
int check_options(lua_State *L, int index, const char *const *names);
// The same for a table. Gives the greatest place among `names` of its own fields, or -1.
int last_option_given(lua_State *L, int index, const char *const *names);
// Pushes the option if it is given. `options` may be 0.
bool push_option(lua_State *L, int options, const char *name);
bool boolean_option(lua_State *L, int options, const char *name, bool otherwise);
int choice_option(lua_State *L, int options, const char *name, const char *const *choices);

// A list of strings as execv takes it. It lasts while the list does, and the userdata that this pushes.
char **push_words(lua_State *L, int list);

// For the table on top of the stack. A NULL string sets nothing.
int64_t integer_field(lua_State *L, const char *field); // 0 if it is nil
void set_boolean_field(lua_State *L, const char *field, bool value);
void set_integer_field(lua_State *L, const char *field, lua_Integer value);
void set_string_field(lua_State *L, const char *field, const char *value);

// dtype.c

DType check_dtype(lua_State *L, int index);
// Reads `dtype?, opts?` from `index` on. Leaves `*dtype` alone if none is given, in either place.
int check_dtype_and_options(lua_State *L, int index, const char *const *names, DType *dtype);
