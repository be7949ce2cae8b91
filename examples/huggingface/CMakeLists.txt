cmake_minimum_required(VERSION 3.21)
project(huggingface LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
find_package(nnc REQUIRED)

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE stb)
nnc_add_model(classify classifier.onnx OPTIONS --image pixel_values=rgb,resize
              --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225)

add_executable(similar similar.cpp)
nnc_add_model(similar encoder.onnx)
