package main

import (
	"fmt"
	"go/ast"
	"log"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

const extensionsJSON = "/pkg/apis/apiextensions/v1.JSON"

var scalars = map[string]string{"string": "string", "bool": "bool", "int32": "int", "int64": "int", "float64": "double"}

// The types that write their own JSON, and that the decoder therefore knows by name. Any other stops the program.
var special = map[string]string{
	metaPackage + ".Time":                             "time",
	metaPackage + ".MicroTime":                        "microtime",
	metaPackage + ".FieldsV1":                         "json",
	"k8s.io/apiextensions-apiserver" + extensionsJSON: "json",
	"k8s.io/apiextensions-api" + extensionsJSON:       "json",
	"k8s.io/apimachinery/pkg/runtime.RawExtension":    "json",
	"k8s.io/apimachinery/pkg/api/resource.Quantity":   "quantity",
	"k8s.io/apimachinery/pkg/util/intstr.IntOrString": "intorstring",
	"k8s.io/apimachinery/pkg/types.UID":               "string",
	"k8s.io/apimachinery/pkg/types.NodeName":          "string",
}

// The JSON of these is that of the last of their fields that is set.
var unions = []string{"JSONSchemaPropsOrArray", "JSONSchemaPropsOrBool", "JSONSchemaPropsOrStringArray"}

type messageID struct{ apiVersion, name string }

// Collects the messages that some kind leads to, in one release.
type collector struct {
	packages map[string]*apiPackage
	messages map[messageID][]string
}

// The fields of each message, in the order of its JSON.
func messagesOf(packages map[string]*apiPackage) map[messageID][]string {
	c := collector{packages, map[messageID][]string{}}
	c.addMessage(packages[metaPackage].types["ListMeta"])
	for _, pkg := range packages {
		// Such kinds come and go, and are read as JSON.
		if strings.Contains(pkg.path, "alpha") || strings.Contains(pkg.path, "beta") {
			continue
		}
		for name, list := range pkg.types {
			kind, isList := strings.CutSuffix(name, "List")
			if isList && pkg.types[kind] != nil && isListOf(list, kind) {
				c.addMessage(pkg.types[kind])
			}
		}
	}
	return c.messages
}

// Whether a type has the one layout of a list that the decoder reads.
func isListOf(list *declaration, kind string) bool {
	structure, ok := list.expr.(*ast.StructType)
	if !ok || len(structure.Fields.List) != 3 {
		return false
	}
	metadata, items := structure.Fields.List[1], structure.Fields.List[2]
	slice, ok := items.Type.(*ast.ArrayType)
	return ok && baseName(slice.Elt) == kind && baseName(metadata.Type) == "ListMeta" &&
		numberOf(metadata) == "1" && numberOf(items) == "2"
}

func (c collector) addMessage(d *declaration) {
	id := messageID{d.pkg.apiVersion(), d.name}
	if _, seen := c.messages[id]; seen {
		return
	}
	c.messages[id] = nil
	var fields []string
	if slices.Contains(unions, d.name) {
		fields = append(fields, "union")
	} else if d.pkg.marshalers[d.name] {
		log.Fatalf("%s.%s writes its own JSON: teach the decoder how", d.pkg.path, d.name)
	}
	for _, field := range d.expr.(*ast.StructType).Fields.List {
		fields = append(fields, c.fieldOf(d, field))
	}
	c.messages[id] = fields
}

func (c collector) fieldOf(d *declaration, field *ast.Field) string {
	if len(field.Names) == 0 && baseName(field.Type) == "TypeMeta" {
		return "kind"
	}
	options := strings.Split(tagOf(field, "json"), ",")
	name, options := options[0], options[1:]
	if name == "" && len(field.Names) > 0 {
		name = field.Names[0].Name
	}
	number := numberOf(field)
	typ := c.typeOf(d, field.Type, d.pkg)
	_, pointer := field.Type.(*ast.StarExpr)
	collection := strings.HasPrefix(typ, "[]") || strings.HasPrefix(typ, "{}")
	nilable := pointer || collection || typ == "bytes" || typ == "strings"
	scalar := slices.Contains([]string{"string", "bool", "int", "double", "bytes", "strings"}, typ)
	omitEmpty, omitZero := slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")
	unknownZero := omitZero && !pointer && typ != "time" && !(scalar && !nilable) && !(nilable && omitEmpty)
	nested := collection && strings.ContainsAny(typ[2:], "[{")
	if number == "" || name == "-" || unknownZero || nested || slices.Contains(options, "string") {
		log.Fatalf("%s.%s has a field %q that the decoder cannot read as JSON has it", d.pkg.path, d.name, name)
	}
	switch {
	case name == "" || slices.Contains(unions, d.name):
	case nilable && !omitEmpty && !omitZero:
		name += "!"
	case !pointer && !collection && (omitZero || omitEmpty && scalar):
		name += "?"
	}
	return fmt.Sprintf("%s:%s:%s", number, name, typ)
}

// The table's word for a type that `d` mentions, in a message of the package `from`.
func (c collector) typeOf(d *declaration, expr ast.Expr, from *apiPackage) string {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return c.typeOf(d, expr.X, from)
	case *ast.ArrayType:
		if baseName(expr.Elt) == "byte" {
			return "bytes"
		}
		return "[]" + c.typeOf(d, expr.Elt, from)
	case *ast.MapType:
		if c.typeOf(d, expr.Key, from) == "string" {
			return "{}" + c.typeOf(d, expr.Value, from)
		}
	case *ast.SelectorExpr:
		return c.namedType(d.imports[baseName(expr.X)], expr.Sel.Name, from)
	case *ast.Ident:
		if scalar, ok := scalars[expr.Name]; ok {
			return scalar
		}
		return c.namedType(d.pkg.path, expr.Name, from)
	}
	log.Fatalf("%s.%s has a type that the decoder lacks", d.pkg.path, d.name)
	return ""
}

func (c collector) namedType(path, name string, from *apiPackage) string {
	if word, ok := special[path+"."+name]; ok {
		return word
	}
	if c.packages[path] == nil || c.packages[path].types[name] == nil {
		log.Fatalf("%s.%s is a type that the decoder lacks", path, name)
	}
	d := c.packages[path].types[name]
	if _, ok := d.expr.(*ast.StructType); ok {
		c.addMessage(d)
		if d.pkg == from {
			return name
		}
		return d.pkg.apiVersion() + "." + name
	}
	underlying := c.typeOf(d, d.expr, from)
	wrapped := strings.Contains(d.doc, "+protobuf.nullable=true")
	if d.pkg.marshalers[name] || wrapped && underlying != "[]string" {
		log.Fatalf("%s.%s has an encoding of its own: teach the decoder how", path, name)
	}
	if wrapped {
		return "strings"
	}
	return underlying
}

func tagOf(field *ast.Field, key string) string {
	if field.Tag == nil {
		return ""
	}
	return reflect.StructTag(must(strconv.Unquote(field.Tag.Value))).Get(key)
}

// A field's number in protobuf, or "" if it has none.
func numberOf(field *ast.Field) string {
	if parts := strings.Split(tagOf(field, "protobuf"), ","); len(parts) > 1 {
		return parts[1]
	}
	return ""
}
