// Calls a function with arguments read from a folder's files, and writes its buffers back to them.
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <string>
#include <sycl/ext/intel/fpga_extensions.hpp>
#include <sycl/sycl.hpp>
#include <vector>

class Arguments {
 public:
  Arguments(sycl::queue &queue, std::string folder) : queue_(queue), folder_(folder + "/") {
    std::ifstream pointers(folder_ + "pointers.txt");
    std::string holder, target;
    for (size_t offset; pointers >> holder >> offset >> target;) {
      char *address = load(target).data;
      std::memcpy(load(holder).data + offset, &address, sizeof address);
    }
  }

  ~Arguments() {
    queue_.wait();
    buffers_.clear();
    for (auto &[name, file] : files_) {
      std::ofstream(folder_ + name, std::ios::binary).write(file.data, file.size);
      sycl::free(file.data, queue_);
    }
  }

  template <class T> T get(const std::string &name) {
    File file = load(name);
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(file.data);
    } else if constexpr (std::is_reference_v<T>) {
      using Buffer = std::remove_reference_t<T>;
      using Element = typename Buffer::value_type;
      auto *first = reinterpret_cast<Element *>(file.data);
      auto buffer = std::make_shared<Buffer>(first, sycl::range<1>(file.size / sizeof(Element)));
      buffers_.push_back(buffer);
      return *buffer;
    } else {
      return *reinterpret_cast<T *>(file.data);
    }
  }

 private:
  struct File {
    char *data;
    size_t size;
  };

  File load(const std::string &name) {
    if (!files_.count(name)) {
      std::ifstream in(folder_ + name, std::ios::binary | std::ios::ate);
      const size_t size = in.tellg();
      files_[name] = {sycl::aligned_alloc_shared<char>(128, size, queue_), size};
      in.seekg(0).read(files_[name].data, size);
    }
    return files_[name];
  }

  sycl::queue &queue_;
  std::string folder_;
  std::map<std::string, File> files_;
  std::vector<std::shared_ptr<void>> buffers_;
};

template <class... T>
void run(sycl::queue &queue, void (*function)(sycl::queue &, T...), const char *folder,
         std::vector<std::string> names) {
  Arguments arguments(queue, folder);
  auto name = names.begin();
  // Braces fix the order in which the names are taken.
  std::tuple<sycl::queue &, T...> values{queue, arguments.get<T>(*name++)...};
  std::apply(function, values);
}
