// opscope-hdf5 OFFSET LENGTH [DATASET]: reads HDF5 for core/formats/keras/hdf5_file.cpp. libhdf5 is slow to
// load, is not thread-safe, and may crash or loop on a damaged file, so only this program links it.
//
// The HDF5 file is that part of standard input. With DATASET it writes that one's elements, little-endian.
// Otherwise it writes MessagePack: {"error"}, or {"objects": {PATH: OBJECT}}, where an object has "texts",
// its text attributes. A dataset also has "dtype" and "shape", and "offset" if it lies in the file as it is;
// or else "fault". It answers when its work is done, so a crash shows as no answer.

#include <hdf5.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

namespace {

using Json = nlohmann::json;

template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  std::string cause;
  const auto innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &cause);
  throw std::runtime_error(cause);
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

void limit(int resource, rlim_t most) {
  const rlimit both{most, most};
  setrlimit(resource, &both);  // It fails only where the limit is lower already.
}

// Without a free descriptor, nothing in the file can have another file, a plugin or a socket opened.
void confine(size_t fileBytes, bool readsElements) {
  limit(RLIMIT_NOFILE, 0);
  limit(RLIMIT_CORE, 0);
  limit(RLIMIT_CPU, readsElements ? 120 : 5 + (fileBytes >> 26));
  if (!readsElements) limit(RLIMIT_DATA, rlim_t{1} << 30);
  H5PLset_loading_state(0);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

// The callbacks have the library use the mapping itself, where it would make two copies.
hid_t openImage(void* image, size_t length) {
  H5FD_file_image_callbacks_t inPlace{
      .image_malloc = [](size_t, H5FD_file_image_op_t, void* mapping) { return mapping; },
      .image_memcpy = [](void* target, const void*, size_t, H5FD_file_image_op_t, void*) { return target; },
      .image_realloc = [](void*, size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; },
      .image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; },
      .udata_copy = [](void* mapping) { return mapping; },
      .udata_free = [](void*) { return 0; },
      .udata = image};
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(access, 1, false));
  checked(H5Pset_file_image_callbacks(access, &inPlace));
  checked(H5Pset_file_image(access, image, length));
  return checked(H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access));
}

std::vector<std::string> textsOf(hid_t attribute, hid_t type) {
  const size_t count = checked(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
  std::vector<std::string> texts;
  if (count == 0) return texts;
  if (checked(H5Tis_variable_str(type)) > 0) {
    std::vector<char*> pointers(count);
    checked(H5Aread(attribute, type, pointers.data()));
    for (const char* text : pointers) texts.emplace_back(text != nullptr ? text : "");
    return texts;
  }
  const size_t width = H5Tget_size(type);
  if (width == 0 || count > H5Aget_storage_size(attribute) / width)
    throw std::runtime_error("an attribute is larger than its storage");
  std::string all(count * width, '\0');
  checked(H5Aread(attribute, type, all.data()));
  for (size_t at = 0; at < all.size(); at += width) texts.emplace_back(&all[at], strnlen(&all[at], width));
  return texts;
}

Json textAttributesOf(hid_t object) {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &names));
  Json texts = Json::object();
  for (const std::string& name : names) {
    const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
    const Handle type(H5Aget_type(attribute));
    if (H5Tget_class(type) == H5T_STRING) texts[name] = textsOf(attribute, type);
  }
  return texts;
}

// Its name in numpy, or "" unless it is a usual number in either byte order.
std::string nameOfType(hid_t stored) {
  if (H5Tget_class(stored) == H5T_OPAQUE && H5Tget_size(stored) == 2) return "opaque16";
  if (H5Tget_class(stored) != H5T_FLOAT && H5Tget_class(stored) != H5T_INTEGER) return "";
  const Handle type(H5Tcopy(stored));
  checked(H5Tset_order(type, H5T_ORDER_LE));
  const Handle half(H5Tcopy(H5T_IEEE_F32LE));
  H5Tset_fields(half, 15, 10, 5, 0, 10);
  H5Tset_size(half, 2);
  H5Tset_ebias(half, 15);
  const std::pair<hid_t, const char*> known[] = {
      {H5T_IEEE_F32LE, "float32"}, {H5T_IEEE_F64LE, "float64"}, {half, "float16"},
      {H5T_STD_I8LE, "int8"},      {H5T_STD_I16LE, "int16"},    {H5T_STD_I32LE, "int32"},
      {H5T_STD_I64LE, "int64"},    {H5T_STD_U8LE, "uint8"},     {H5T_STD_U16LE, "uint16"},
      {H5T_STD_U32LE, "uint32"},   {H5T_STD_U64LE, "uint64"}};
  for (const auto& [candidate, name] : known) {
    if (H5Tequal(type, candidate) > 0) return name;
  }
  return "";
}

Json describeDataset(hid_t dataset) {
  const Handle creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
    return {{"fault", "its elements are in another file, which opscope never opens"}};
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    const H5Z_filter_t filter = H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32)
      return {
          {"fault", "it needs the HDF5 filter " + std::to_string(filter) + ", which opscope never loads"}};
  }
  const Handle type(H5Dget_type(dataset));
  const std::string dtype = nameOfType(type);
  if (dtype.empty()) return {{"fault", "its elements are not plain numbers"}};
  const Handle space(H5Dget_space(dataset));
  std::vector<hsize_t> shape(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
  if (H5Dget_storage_size(dataset) == 0 && std::ranges::count(shape, 0) == 0)
    return {{"fault", "its elements were never written"}};
  Json described = {{"dtype", dtype}, {"shape", shape}};
  const haddr_t offset = H5Dget_offset(dataset);
  if (offset != HADDR_UNDEF && H5Tget_order(type) != H5T_ORDER_BE) described["offset"] = offset;
  return described;
}

// Only hard links are followed: the others can lead out of the file.
Json listObjects(hid_t file) {
  std::vector<std::string> paths = {"."};
  const auto collect = [](hid_t, const char* path, const H5L_info_t* link, void* list) {
    if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(list)->emplace_back(path);
    return 0;
  };
  checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, collect, &paths));
  Json objects;
  for (const std::string& path : paths) {
    const Handle object(H5Oopen(file, path.c_str(), H5P_DEFAULT));
    if (H5Iget_type(object) == H5I_DATASET) objects[path] = describeDataset(object);
    objects[path]["texts"] = textAttributesOf(object);
  }
  return objects;
}

std::vector<uint8_t> readElements(hid_t file, const char* path) {
  const Handle dataset(H5Dopen2(file, path, H5P_DEFAULT));
  const Handle stored(H5Dget_type(dataset));
  const Handle type(H5Tcopy(stored));
  if (H5Tget_order(type) == H5T_ORDER_BE) checked(H5Tset_order(type, H5T_ORDER_LE));
  std::vector<uint8_t> bytes(checked(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset)))) *
                             H5Tget_size(type));
  checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
  return bytes;
}

}  // namespace

int main(int count, char** words) {
  if (count != 3 && count != 4) {
    std::fputs("opscope-hdf5 is a part of opscope, which starts it\n", stderr);
    return 2;
  }
  const bool readsElements = count == 4;
  const size_t offset = std::strtoull(words[1], nullptr, 10), length = std::strtoull(words[2], nullptr, 10);
  void* mapping = mmap(nullptr, offset + length, PROT_READ, MAP_PRIVATE, 0, 0);
  if (mapping == MAP_FAILED) return 2;
  confine(length, readsElements);
  std::vector<uint8_t> answer;
  try {
    const hid_t file = openImage(static_cast<char*>(mapping) + offset, length);
    answer =
        readsElements ? readElements(file, words[3]) : Json::to_msgpack({{"objects", listObjects(file)}});
  } catch (const std::exception& error) {
    if (!readsElements) answer = Json::to_msgpack({{"error", error.what()}});
  }
  if (!answer.empty()) std::fwrite(answer.data(), 1, answer.size(), stdout);
  std::fflush(stdout);
  std::_Exit(0);  // The library's own cleaning up may fail after a damaged file.
}
